package org.apache.spark.shuffle.shuttle.exchange

import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.{ShuffleExchangeExec, ShuffleOrigin}

/** An exchange has four parts. Plans are copied and printed by reflection, so the subclass has the same. */
private[shuttle] object ExchangeShim {
  def tuned(stock: ShuffleExchangeExec): Option[ShuffleExchangeExec] =
    Some(new Tuned(stock.outputPartitioning, stock.child, stock.shuffleOrigin, stock.advisoryPartitionSize))
}

private[shuttle] final class Tuned(
    partitioning: Partitioning,
    input: SparkPlan,
    from: ShuffleOrigin,
    size: Option[Long]
) extends ShuffleExchangeExec(partitioning, input, from, size)
    with TunedExchange
