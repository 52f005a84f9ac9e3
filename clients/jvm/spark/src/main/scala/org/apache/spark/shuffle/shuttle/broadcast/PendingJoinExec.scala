package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, RowOrdering}
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildSide}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.physical.BroadcastDistribution
import org.apache.spark.sql.execution.{BinaryExecNode, SparkPlan}
import org.apache.spark.sql.execution.joins._

/**
 * What the logical plan said about a join, for when it is no longer at hand.
 *
 * @param isHinted whether the user asked for the build side to be broadcast
 * @param isGamble whether the probe side has the smaller estimate, and could have been the build side
 * @param probeBytes an estimate
 */
private[shuttle] final case class JoinFacts(
    isHinted: Boolean,
    isRepeatable: Boolean,
    isGamble: Boolean,
    probeBytes: Long
)

/**
 * A join that waits for the size of its build side. It asks for no exchange on its probe side, which therefore does not
 * start. It promises no partitioning and no order, so any join can take its place, up to the moment its stage starts.
 */
private[shuttle] final case class PendingJoinExec(
    leftKeys: Seq[Expression],
    rightKeys: Seq[Expression],
    joinType: JoinType,
    buildSide: BuildSide,
    condition: Option[Expression],
    isNullAware: Boolean,
    facts: JoinFacts,
    left: SparkPlan,
    right: SparkPlan
) extends BinaryExecNode {
  @transient override lazy val output: Seq[Attribute] = asBroadcast.output

  override def nodeName: String = "ShuttlePendingJoin"

  override def stringArgs: Iterator[Any] = Iterator(leftKeys, rightKeys, joinType, buildSide, condition)

  def build: SparkPlan = if (buildSide == BuildLeft) left else right

  def probe: SparkPlan = if (buildSide == BuildLeft) right else left

  def buildKeys: Seq[Expression] = if (buildSide == BuildLeft) leftKeys else rightKeys

  def probeKeys: Seq[Expression] = if (buildSide == BuildLeft) rightKeys else leftKeys

  def withBuild(side: SparkPlan): PendingJoinExec =
    if (buildSide == BuildLeft) copy(left = side) else copy(right = side)

  def mode: HashedRelationBroadcastMode = asBroadcast.requiredChildDistribution.collectFirst {
    case distribution: BroadcastDistribution => distribution.mode.asInstanceOf[HashedRelationBroadcastMode]
  }.get

  def use: RelationUse = {
    val asksForKeys = joinType == LeftSemi || joinType == LeftAnti || joinType.isInstanceOf[ExistenceJoin]
    RelationUse(mode, facts.isRepeatable, needsRows = !asksForKeys || condition.nonEmpty)
  }

  /** Spark 4 has a join for scalar subqueries that it cannot merge. */
  def canMerge: Boolean = RowOrdering.isOrderable(leftKeys) && (joinType match {
    case _: InnerLike | LeftOuter | RightOuter | LeftSemi | LeftAnti | _: ExistenceJoin => true
    case _ => false
  })

  def asBroadcast: SparkPlan =
    BroadcastHashJoinExec(leftKeys, rightKeys, joinType, buildSide, condition, left, right, isNullAware)

  def asShuffledHash: SparkPlan = ShuffledHashJoinExec(leftKeys, rightKeys, joinType, buildSide, condition, left, right)

  def asSortMerge: SparkPlan = SortMergeJoinExec(leftKeys, rightKeys, joinType, condition, left, right)

  override protected def doExecute(): RDD[InternalRow] = throw new IllegalStateException(
    s"No join was chosen for $this"
  )

  override protected def withNewChildrenInternal(newLeft: SparkPlan, newRight: SparkPlan): SparkPlan =
    copy(left = newLeft, right = newRight)
}
