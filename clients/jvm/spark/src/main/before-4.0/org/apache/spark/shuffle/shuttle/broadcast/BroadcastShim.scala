package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.SubqueryAdaptiveBroadcastExec

/** What adaptive broadcast needs that is particular to Spark 3.5. */
private[shuttle] object BroadcastShim {

  /** Rules that run straight after the planner came in 3.5.1. */
  def hasPostPlannerRules: Boolean = !SPARK_VERSION.startsWith("3.5.0")

  /** This version has no collations. */
  def canHash(key: Expression): Boolean = true

  def pruningKeys(subquery: SubqueryAdaptiveBroadcastExec): Seq[Expression] = Seq(subquery.buildKeys(subquery.index))
}
