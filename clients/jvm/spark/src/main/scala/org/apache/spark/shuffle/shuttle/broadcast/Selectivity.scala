package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.catalog.HiveTableRelation
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftExistence, LeftOuter, LeftSemi, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, Join, LogicalPlan}
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.internal.SQLConf

/**
 * Guesses what share of a side's rows get past its filters, which Spark's estimates take to be all. The shares are those
 * of System R. A wrong guess costs the shuffle of the larger side.
 */
private[shuttle] object Selectivity extends PredicateHelper {
  private val OfOneValue = 0.1
  private val OfOneBound = 1.0 / 3
  private val OfTwoBounds = 0.25
  private val MostOfAList = 0.5

  /** With the cost-based optimizer on, the estimates have allowed for the filters. */
  def of(side: LogicalPlan): Double = if (SQLConf.get.cboEnabled) 1 else ofPlan(Estimates.withoutStages(side))

  /** A filter on one side of a join is taken to drop the same share of the other, as it does along a foreign key. */
  private def ofPlan(plan: LogicalPlan): Double = plan match {
    case filter: Filter => ofCondition(filter.condition, partitionColumns(filter.child)) * ofPlan(filter.child)
    case join: Join =>
      join.joinType match {
        case _: InnerLike | LeftSemi => ofPlan(join.left) * ofPlan(join.right)
        case LeftOuter | LeftExistence(_) => ofPlan(join.left)
        case RightOuter => ofPlan(join.right)
        case _ => 1
      }
    case _ => if (plan.children.isEmpty) 1 else plan.children.map(ofPlan).max
  }

  private def ofCondition(condition: Expression, pruned: AttributeSet): Double = condition match {
    case _: And =>
      val (bounds, others) = splitConjunctivePredicates(condition).partition(isBound)
      val ranges = bounds.filterNot(_.references.subsetOf(pruned)).groupBy(_.references).values
      ranges.map(range => if (range.size > 1) OfTwoBounds else OfOneBound).product *
        others.map(ofCondition(_, pruned)).product
    case _ if condition.references.subsetOf(pruned) => 1
    case Or(left, right) => math.min(1, ofCondition(left, pruned) + ofCondition(right, pruned))
    case _ if isBound(condition) => OfOneBound
    case _: EqualTo | _: EqualNullSafe | _: StringPredicate | _: Like => OfOneValue
    case in: In => math.min(MostOfAList, in.list.size * OfOneValue)
    case _: InSet => MostOfAList
    case _ => 1
  }

  private def isBound(condition: Expression): Boolean = condition match {
    case _: LessThan | _: LessThanOrEqual | _: GreaterThan | _: GreaterThanOrEqual => true
    case _ => false
  }

  /** A table's estimate may be of only the partitions that a filter on these leaves. */
  private def partitionColumns(plan: LogicalPlan): AttributeSet = AttributeSet(plan match {
    case table: HiveTableRelation => table.partitionCols
    case table: LogicalRelation =>
      table.relation match {
        case files: HadoopFsRelation => table.output.filter(column => files.partitionSchema.names.contains(column.name))
        case _ => Nil
      }
    case _ => Nil
  })
}
