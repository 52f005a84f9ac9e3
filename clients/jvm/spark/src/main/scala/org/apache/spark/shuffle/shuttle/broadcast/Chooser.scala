package org.apache.spark.shuffle.shuttle.broadcast

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.{IsNotNull, Literal}
import org.apache.spark.sql.catalyst.plans.physical.ClusteredDistribution
import org.apache.spark.sql.execution.{CoalesceExec, FilterExec, SparkPlan, UnionExec}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike
import org.apache.spark.util.Utils.bytesToString

/** Chooses the joins of one plan, from the true sizes of their build sides. */
private[shuttle] final class Chooser(plan: SparkPlan) extends AdaptiveSparkPlanHelper {
  // A broadcast may always send this much in all. Past it, the probe side that it spares must be large too.
  private val FreeTrafficBytes = 8L << 30
  private val TrafficPerProbeByte = 16

  private val context = plan.session.sparkContext

  lazy val capacity: Capacity = Capacity.of(context)

  /** The ledger knows them too, unless the plan runs outside any SQL execution. */
  private lazy val relationsInPlan: mutable.Set[WorkerRelation] =
    mutable.Set.empty[WorkerRelation] ++= collect(plan) { case node: ShuttleBroadcastExec => node.onWorkers }.flatten

  /**
   * The leaves whose tasks may run several joins, or partitions of one, in turn. A shuffled hash join frees its relation
   * only when the task ends. Since Spark 4.1, a union of sides that are partitioned alike runs them in the same tasks.
   */
  private lazy val readInSeries: Seq[SparkPlan] = plan.flatMap {
    case node @ (_: CoalesceExec | _: UnionExec) => leavesInStage(node)
    case _ => Nil
  }

  /** A broadcast join, or the reason why not. */
  def broadcast(join: PendingJoinExec, size: Measurement): Either[String, SparkPlan] = {
    val permission = if (size.packedRows.nonEmpty) Right("is tiny") else claimMemory(join, size)
    permission.map { reason =>
      val chosen = join.withBuild(ShuttleBroadcastExec(join.use, size.stage)).asBroadcast
      Choice(s"broadcast: the build side has $size, and $reason", join.buildKeys).markOn(chosen)
    }
  }

  /** A shuffled hash join or a sort-merge join, as yet without its exchanges and sorts. */
  def shuffled(join: PendingJoinExec, size: Measurement, whyNotBroadcast: String): SparkPlan = {
    val facts = s"the build side has $size, and $whyNotBroadcast"
    if (join.isNullAware && size.countsBy(join.buildKeys).exists(_.hasNullKey)) {
      val choice = Choice(s"no join: $facts. It has a null key, so no row is NOT IN it", join.buildKeys)
      choice.markOn(FilterExec(Literal.FalseLiteral, join.probe))
    } else if (join.isNullAware) {
      // The build side is not empty and has no null, so only the probe side's nulls set this apart from an anti join.
      FilterExec(IsNotNull(join.probeKeys.head), hashOrMerge(join, size, facts))
    } else {
      hashOrMerge(join, size, facts)
    }
  }

  private def claimMemory(join: PendingJoinExec, size: Measurement): Either[String, String] = {
    val relation = WorkerRelation.of(size, join.use)
    val limit = if (join.facts.isHinted) capacity.hintedBroadcastBytes else capacity.broadcastBytes
    val needs = s"needs ${bytesToString(relation.footprint.peakBytes)}"
    def claim(limitBytes: Long) = {
      val claimed = RelationLedger.of(context).claim(relation, limitBytes, relationsInPlan.toSet)
      claimed.foreach(_ => relationsInPlan += relation)
      claimed
    }
    def ofBudget(freeBytes: Long) = s"${bytesToString(freeBytes)} that an executor has left for broadcasts"

    if (!canShuffle(join, size)) {
      claim(Long.MaxValue)
      Right(s"$needs, but no other join can take its place")
    } else if (relation.footprint.bytes > Footprint.MaxBytes) {
      Left(s"is over the ${bytesToString(Footprint.MaxBytes)} that one relation can hold")
    } else {
      whyNoGain(join, size).toLeft(()).flatMap { _ =>
        claim(limit)
          .map(free => s"$needs of the ${ofBudget(free)}")
          .left
          .map(free => s"$needs, over the ${ofBudget(free)}")
      }
    }
  }

  /** A null-aware anti join can be shuffled only if it is known for good whether its build side has a null. */
  private def canShuffle(join: PendingJoinExec, size: Measurement): Boolean =
    !join.isNullAware || (size.rows > 0 && join.facts.isRepeatable && size.countsBy(join.buildKeys).nonEmpty)

  private def whyNoGain(join: PendingJoinExec, size: Measurement): Option[String] = {
    val traffic = BigInt(size.bytes) * capacity.executors
    if (join.facts.isHinted || size.bytes <= Estimates.tinyBytes) {
      None
    } else if (isPartitionedLikeBuild(join, size)) {
      Some("the probe side needs no further shuffle")
    } else if (join.facts.isGamble && size.bytes / Estimates.Slack > join.facts.probeBytes) {
      // The probe side's few tasks would do all of the join's work.
      Some("is far larger than the probe side")
    } else if (traffic > FreeTrafficBytes && traffic / TrafficPerProbeByte > join.facts.probeBytes) {
      Some(s"sending it to ${capacity.executors} executors would cost more than shuffling the probe side")
    } else {
      None
    }
  }

  private def isPartitionedLikeBuild(join: PendingJoinExec, size: Measurement): Boolean = {
    val wanted = ClusteredDistribution(join.probeKeys, requireAllClusterKeys = true, Some(size.exchange.numPartitions))
    size.isPartitionedOn(join.buildKeys) && Partitionings.needsNoShuffle(join.probe, wanted)
  }

  private def leavesInStage(node: SparkPlan): Seq[SparkPlan] = node match {
    case _: ShuffleExchangeLike => Nil
    case _ => if (node.children.isEmpty) Seq(node) else node.children.flatMap(leavesInStage)
  }

  private def hashOrMerge(join: PendingJoinExec, size: Measurement, facts: String): SparkPlan = {
    // A task may build the relations of all joins below this one too.
    val free = math.max(0, capacity.taskBytes - join.children.flatMap(_.flatMap(Choice.of(_))).map(_.taskBytes).sum)
    val ofShare = s"${bytesToString(free)} that a task can count on"
    def mark(reason: String, taskBytes: Long) = Choice(reason, join.buildKeys, taskBytes).markOn _

    val bytes = LargestTask.footprint(join, size).peakBytes
    val needs = s"Its largest part needs ${bytesToString(bytes)}"
    if (join.canMerge && readInSeries.exists(_ eq size.stage)) {
      val reason = s"sort-merge: $facts. Under a coalesce or a union, a task could hold many of its parts"
      mark(reason, 0)(join.asSortMerge)
    } else if (bytes <= free) {
      mark(s"shuffled hash: $facts. $needs of the $ofShare", bytes)(join.asShuffledHash)
    } else if (join.canMerge) {
      mark(s"sort-merge: $facts. $needs, over the $ofShare", 0)(join.asSortMerge)
    } else {
      mark(s"shuffled hash: $facts. Spark cannot merge this join", free)(join.asShuffledHash)
    }
  }
}
