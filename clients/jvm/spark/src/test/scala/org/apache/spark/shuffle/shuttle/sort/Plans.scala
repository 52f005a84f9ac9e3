package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec

/** Looks into the final plan of a query that has run. */
object Plans extends AdaptiveSparkPlanHelper {

  /** With those of stages, subqueries and cached plans. */
  def nodes(frame: DataFrame): Seq[SparkPlan] = nodesOf(frame.queryExecution.executedPlan)

  def merges(frame: DataFrame): Seq[MergingReadExec] = nodes(frame).collect { case merge: MergingReadExec => merge }

  def sorts(frame: DataFrame): Int = nodes(frame).count(_.isInstanceOf[SortExec])

  /** The sum over the merging reads. */
  def metric(frame: DataFrame, name: String): Long = merges(frame).map(_.metrics(name).value).sum

  private def nodesOf(plan: SparkPlan): Seq[SparkPlan] = collectWithSubqueries(plan) {
    case scan: InMemoryTableScanExec => nodesOf(scan.relation.cachedPlan)
    case node => Seq(node)
  }.flatten
}
