package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.{DynamicPruningSubquery, Expression, PlanExpression}
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide, JoinSelectionHelper}
import org.apache.spark.sql.catalyst.plans.InnerLike
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{LogicalQueryStage, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}

/** One of Spark's joins, seen with one of its sides as the build side. */
private[shuttle] final class Candidate(planned: BaseJoinExec, logical: Join, side: BuildSide) {
  private val (logicalProbe, hint) =
    if (side == BuildLeft) (logical.right, logical.hint.leftHint) else (logical.left, logical.hint.rightHint)

  val logicalBuild: LogicalPlan = if (side == BuildLeft) logical.left else logical.right

  val build: SparkPlan = if (side == BuildLeft) planned.left else planned.right

  val isSparksBroadcast: Boolean = planned match {
    case broadcast: BroadcastHashJoinExec => broadcast.buildSide == side
    case _ => false
  }

  /** Those of both sides. */
  def hints: Seq[JoinStrategyHint] = (logical.hint.leftHint.toList ++ logical.hint.rightHint).flatMap(_.strategy)

  def joinsStage: Boolean = logical.children.exists(_.isInstanceOf[LogicalQueryStage])

  def joinsShuffle: Boolean = planned.children.exists(_.isInstanceOf[ShuffleQueryStageExec])

  def joinsMeasuredStage: Boolean = planned.children.exists(Measurement.wasAskedFor)

  def isPartOf(plan: LogicalPlan): Boolean = plan.exists(_ eq logical)

  lazy val buildBytes: BigInt = Estimates.bytes(logicalBuild)

  /** From the plan alone, so that it stays the same while stages below finish. */
  def likelyBytes: Double = plannedBytes(logicalBuild).toDouble * Selectivity.of(logicalBuild)

  private def plannedBytes(side: LogicalPlan): BigInt = Estimates.bytes(Estimates.withoutStages(side))

  lazy val join: PendingJoinExec = {
    val isNullAware = planned match {
      case broadcast: BroadcastHashJoinExec => broadcast.isNullAwareAntiJoin
      case _ => false
    }
    val probeBytes = Estimates.bytes(logicalProbe).min(Long.MaxValue).toLong
    val isHinted = hint.exists(_.strategy.contains(BROADCAST))
    val isGamble = planned.joinType.isInstanceOf[InnerLike] && plannedBytes(logicalBuild) > plannedBytes(logicalProbe)
    PendingJoinExec(
      planned.leftKeys,
      planned.rightKeys,
      planned.joinType,
      side,
      planned.condition,
      isNullAware,
      JoinFacts(isHinted, Estimates.isRepeatable(logicalBuild), isGamble, probeBytes),
      planned.left,
      planned.right
    )
  }

  /** Whether the build side's keys pick the partitions of a table on the probe side. */
  def prunesProbe: Boolean = Estimates
    .withoutStages(logicalProbe)
    .exists(_.expressions.exists(_.exists {
      case pruning: DynamicPruningSubquery => pruning.buildKeys.corresponds(join.buildKeys)(_.semanticEquals(_))
      case _ => false
    }))
}

private[shuttle] object Candidate extends JoinSelectionHelper {

  /** One for each side that the join's type lets Spark broadcast. The right side is first, as Spark prefers it. */
  def all(planned: BaseJoinExec): Seq[Candidate] = planned.logicalLink match {
    case Some(logical: Join) if planned.leftKeys.nonEmpty && (planned.leftKeys ++ planned.rightKeys).forall(isPlain) =>
      val right = if (canBuildBroadcastRight(planned.joinType)) List(BuildRight) else Nil
      val left = if (canBuildBroadcastLeft(planned.joinType)) List(BuildLeft) else Nil
      (right ++ left: List[BuildSide]).map(new Candidate(planned, logical, _))
    case _ => Nil
  }

  /** Spark plans a subquery later, and would not find the copy of it that a broadcast's mode holds. */
  private def isPlain(key: Expression): Boolean =
    BroadcastShim.canHash(key) && !key.exists(_.isInstanceOf[PlanExpression[_]])
}
