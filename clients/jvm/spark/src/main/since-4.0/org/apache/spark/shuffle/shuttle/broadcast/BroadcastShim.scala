package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.util.UnsafeRowUtils
import org.apache.spark.sql.execution.SubqueryAdaptiveBroadcastExec

/** What adaptive broadcast needs that is particular to Spark 4. */
private[shuttle] object BroadcastShim {
  def hasPostPlannerRules: Boolean = true

  /** A hash join compares bytes, and a collation may find different bytes equal. */
  def canHash(key: Expression): Boolean = UnsafeRowUtils.isBinaryStable(key.dataType)

  def pruningKeys(subquery: SubqueryAdaptiveBroadcastExec): Seq[Expression] = subquery.indices.map(subquery.buildKeys)
}
