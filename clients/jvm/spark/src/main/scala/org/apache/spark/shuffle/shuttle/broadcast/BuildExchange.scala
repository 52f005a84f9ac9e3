package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.shuffle.shuttle.sort.{KeyOrder, TagExchanges}
import org.apache.spark.sql.catalyst.expressions.{Ascending, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.internal.SQLConf

/** Makes the exchange that a shuffled join would have, so that whichever join is chosen can read it. */
private[shuttle] object BuildExchange {
  def apply(keys: Seq[Expression], isRepeatable: Boolean, side: SparkPlan): ShuffleExchangeExec = {
    val partitioning = HashPartitioning(keys, SQLConf.get.numShufflePartitions)
    ShuffleExchangeExec(partitioning, CensusExec(partitioning, isRepeatable, side))
  }

  /** A side that ends in the user's own hash exchange is not written a second time. */
  def over(keys: Seq[Expression], isRepeatable: Boolean, side: SparkPlan): SparkPlan =
    (side, side.children) match {
      case (exchange: ShuffleExchangeExec, Seq(rows)) if exchange.outputPartitioning.isInstanceOf[HashPartitioning] =>
        val partitioning = exchange.outputPartitioning.asInstanceOf[HashPartitioning]
        exchange.withNewChildren(Seq(CensusExec(partitioning, isRepeatable, rows)))
      case _ => apply(keys, isRepeatable, side)
    }

  /** Has the workers sort it, in case the answer is a sort-merge join. */
  def askForSort(exchange: SparkPlan, keys: Seq[Expression]): Unit = {
    val order = keys.map(SortOrder(_, Ascending))
    if (KeyOrder.canEncode(order, exchange.outputPartitioning)) {
      exchange.setTagValue(TagExchanges.Order, KeyOrder.bind(order, exchange.output))
    }
  }
}
