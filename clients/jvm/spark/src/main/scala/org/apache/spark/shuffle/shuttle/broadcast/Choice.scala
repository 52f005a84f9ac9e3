package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan

/**
 * Why a join is of the kind that it is. It rides on the join as a tag, since Spark's rules look for their own nodes.
 *
 * @param taskBytes what the join's relation takes of each task's own memory
 */
private[shuttle] final case class Choice(reason: String, buildKeys: Seq[Expression], taskBytes: Long = 0) {
  def markOn(join: SparkPlan): SparkPlan = {
    join.setTagValue(Choice.Tag, this)
    join
  }
}

private[shuttle] object Choice {
  private val Tag = TreeNodeTag[Choice]("shuttle.join")

  def of(node: SparkPlan): Option[Choice] = node.getTagValue(Tag)

  /** Spark keeps the old node if the new one equals it, and gives a tagged node no link to the logical plan. */
  def replacing(old: SparkPlan)(join: SparkPlan): SparkPlan =
    if (join.fastEquals(old)) {
      of(join).fold(old)(_.markOn(old))
    } else {
      old.logicalLink.foreach(join.setTagValue(SparkPlan.LOGICAL_PLAN_TAG, _))
      join
    }
}
