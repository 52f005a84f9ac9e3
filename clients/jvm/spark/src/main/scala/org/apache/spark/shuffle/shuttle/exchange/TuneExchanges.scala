package org.apache.spark.shuffle.shuttle.exchange

import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/**
 * Replaces the exchange at the top of an adaptive stage, if it has something to gain. Further down, Spark would keep
 * the old node, since the new one equals it.
 */
private[shuttle] object TuneExchanges extends Rule[SparkPlan] {

  /** With fewer, their descriptions cost a task under 0.1 ms. */
  val ManyPartitions: Int = 500

  override def apply(plan: SparkPlan): SparkPlan = plan match {
    case exchange: ShuffleExchangeExec if exchange.getClass == classOf[ShuffleExchangeExec] =>
      val tuned = tune(exchange)
      tuned.copyTagsFrom(exchange)
      tuned
    case _ => plan
  }

  def tune(exchange: ShuffleExchangeExec): ShuffleExchangeExec =
    if (exchange.outputPartitioning.numPartitions >= ManyPartitions || KeyRanges.of(exchange).nonEmpty) {
      ExchangeShim.tuned(exchange).getOrElse(exchange)
    } else {
      exchange
    }
}
