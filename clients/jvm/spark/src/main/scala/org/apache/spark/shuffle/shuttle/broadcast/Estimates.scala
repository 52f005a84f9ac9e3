package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.{IsNotNull, PredicateHelper, UnsafeRow}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.adaptive.{LogicalQueryStage, QueryStageExec}
import org.apache.spark.sql.internal.SQLConf

/** What a logical plan says about a join's side before it has run. */
private[shuttle] object Estimates extends PredicateHelper {

  /** How far an estimate can be out for no better reason than compression or the widths of columns. */
  val Slack: Int = 4

  private val MaxTinyBytes = 10L << 20

  /** The most that may pass through the driver. Spark's threshold can lower it. */
  def tinyBytes: Long = {
    val threshold = SQLConf.get.autoBroadcastJoinThreshold
    if (threshold > 0) math.min(threshold, MaxTinyBytes) else MaxTinyBytes
  }

  /** Needs a bound on both the count and the width of the rows. The size of a compressed file bounds neither. */
  def isProvablyTiny(side: LogicalPlan): Boolean =
    side.output.forall(column => UnsafeRow.isFixedLength(column.dataType)) && {
      val whole = withoutStages(side)
      !whole.exists(_.isInstanceOf[Join]) &&
      whole.maxRows.exists(_ <= tinyBytes / Footprint.fixedRowBytes(side.output.size))
    }

  /** Spark's estimate, except that a join is the sum of its sides and not their product. It only ranks sides. */
  def bytes(plan: LogicalPlan): BigInt = plan match {
    case stage: LogicalQueryStage if !hasRun(stage) => bytes(stage.logicalPlan)
    case _ if plan.children.isEmpty => plan.stats.sizeInBytes
    case _: Join => plan.stats.sizeInBytes.min(plan.children.map(bytes).sum)
    case _ => plan.stats.sizeInBytes * plan.children.map(bytes).sum / plan.children.map(_.stats.sizeInBytes).sum.max(1)
  }

  /** Whether the side could be smaller than its estimate by any factor. */
  def mayBeFarSmaller(side: LogicalPlan): Boolean = stillToRun(side) {
    case filter: Filter => !splitConjunctivePredicates(filter.condition).forall(_.isInstanceOf[IsNotNull])
    case _: Aggregate | _: Join => true
    case leaf: LeafNode => leaf.stats.sizeInBytes >= SQLConf.get.defaultSizeInBytes
    case _ => false
  }

  def awaitsAggregate(side: LogicalPlan): Boolean = stillToRun(side)(_.isInstanceOf[Aggregate])

  /** Whether a second run gives the same rows. A limit or a sample picks them by their order, which may change. */
  def isRepeatable(side: LogicalPlan): Boolean = !withoutStages(side).exists {
    case _: GlobalLimit | _: LocalLimit | _: Offset | _: Sample => true
    case node => !node.expressions.forall(_.deterministic)
  }

  /** The plan as it was before adaptive execution put stages in it. */
  def withoutStages(plan: LogicalPlan): LogicalPlan = plan match {
    case stage: LogicalQueryStage => withoutStages(stage.logicalPlan)
    case _ => plan.mapChildren(withoutStages)
  }

  private def stillToRun(plan: LogicalPlan)(wanted: LogicalPlan => Boolean): Boolean = plan.exists {
    case stage: LogicalQueryStage => !hasRun(stage) && stillToRun(stage.logicalPlan)(wanted)
    case node => wanted(node)
  }

  private def hasRun(stage: LogicalQueryStage): Boolean = stage.physicalPlan.exists {
    case physical: QueryStageExec => physical.isMaterialized
    case _ => false
  }
}
