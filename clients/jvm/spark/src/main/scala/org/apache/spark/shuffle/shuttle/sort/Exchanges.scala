package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.exchange.{ReusedExchangeExec, ShuffleExchangeExec}

/** Finds the exchange behind the nodes that stand for it in a plan. */
private[shuttle] object Exchanges {

  /** The exchange whose rows this node gives unchanged, if there is one. */
  def readBy(plan: SparkPlan): Option[ShuffleExchangeExec] = plan match {
    case exchange: ShuffleExchangeExec => Some(exchange)
    case reused: ReusedExchangeExec => readBy(reused.child)
    case stage: ShuffleQueryStageExec => readBy(stage.plan)
    case read: AQEShuffleReadExec => readBy(read.child)
    case _ => None
  }
}
