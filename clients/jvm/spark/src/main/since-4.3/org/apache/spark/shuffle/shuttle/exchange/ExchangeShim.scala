package org.apache.spark.shuffle.shuttle.exchange

import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.{ShuffleExchangeExec, ShuffleOrigin}

/** An exchange has a fifth part, for a shuffle that is read while it is written. Those are left to Spark. */
private[shuttle] object ExchangeShim {
  def tuned(stock: ShuffleExchangeExec): Option[ShuffleExchangeExec] =
    if (stock.pipelined) None
    else Some(new Tuned(stock.outputPartitioning, stock.child, stock.shuffleOrigin, stock.advisoryPartitionSize, false))
}

private[shuttle] final class Tuned(
    partitioning: Partitioning,
    input: SparkPlan,
    from: ShuffleOrigin,
    size: Option[Long],
    isLive: Boolean
) extends ShuffleExchangeExec(partitioning, input, from, size, isLive)
    with TunedExchange
