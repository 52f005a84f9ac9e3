package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.shuffle.shuttle.Settings
import org.apache.spark.shuffle.shuttle.sort.Exchanges
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, NO_BROADCAST_HASH, SHUFFLE_HASH}
import org.apache.spark.sql.catalyst.plans.physical.ClusteredDistribution
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{BroadcastQueryStageExec, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, ShuffleExchangeLike}
import org.apache.spark.sql.execution.joins.{
  BaseJoinExec,
  BroadcastHashJoinExec,
  ShuffledHashJoinExec,
  ShuffledJoin,
  SortMergeJoinExec
}
import org.apache.spark.sql.internal.SQLConf

/**
 * Picks the joins whose build side is worth measuring, and hands those that have been measured to the `Chooser`.
 * Adaptive execution plans afresh after every stage, and this runs each time, before any exchange is added.
 */
private[shuttle] object ChooseJoins extends Rule[SparkPlan] {
  // How many times as much is shuffled, at most, if a side is measured for filters that then drop nothing.
  private val MaxGamble = 16
  private val GuessMargin = 1.5

  override def apply(plan: SparkPlan): SparkPlan =
    if (appliesTo(plan)) {
      val chooser = new Chooser(plan)
      val mustRunOnce = unrepeatableExchanges(plan)
      plan.transformUp {
        case join: BroadcastHashJoinExec =>
          choose(insteadOfBroadcast(Candidate.all(join)), chooser).fold[SparkPlan](join)(Choice.replacing(join))
        case join: ShuffledJoin =>
          val all = Candidate.all(join)
          choose(insteadOfShuffle(all, mustRunOnce, chooser), chooser)
            .map {
              case merge: SortMergeJoinExec => hashOtherSide(all, chooser).getOrElse(merge)
              case chosen => chosen
            }
            .fold[SparkPlan](join)(Choice.replacing(join))
      }
    } else {
      plan
    }

  /** A mistyped setting fails only plans that it bears on, so that a SET can still mend it. */
  private def appliesTo(plan: SparkPlan): Boolean =
    plan.exists(_.isInstanceOf[BaseJoinExec]) && !plan.logicalLink.exists(_.isStreaming) &&
      Settings.broadcastEnabled(Option(conf.getConfString(Settings.BroadcastKey, null)))

  /**
   * All readers of a non-deterministic WITH clause see the same rows only because Spark reuses an exchange over it. That
   * takes equal plans, and a subquery that finds a build side already written would get another shuffled join.
   */
  private def unrepeatableExchanges(plan: SparkPlan): Seq[LogicalPlan] =
    plan
      .collect { case exchange: ShuffleExchangeLike => exchange.logicalLink }
      .flatten
      .filterNot(Estimates.isRepeatable)

  /** The first candidate that may yet be broadcast wins. Failing that, the first is built from in a shuffled join. */
  private def choose(candidates: Seq[Candidate], chooser: Chooser): Option[SparkPlan] = {
    val outcomes = candidates.iterator.map { candidate =>
      Measurement.of(candidate.build) match {
        case Some(size) => chooser.broadcast(candidate.join, size).left.map((candidate.join, size, _))
        case None => Right(pending(candidate, chooser))
      }
    }
    val (refused, accepted) = outcomes.span(_.isLeft)
    val firstRefused = refused.toList.collectFirst { case Left(refusal) => refusal }
    accepted.collectFirst { case Right(join) => join }.orElse(firstRefused.map((chooser.shuffled _).tupled))
  }

  /** The side that was held back can turn out to be the small one. */
  private def hashOtherSide(all: Seq[Candidate], chooser: Chooser): Option[SparkPlan] =
    all
      .filterNot(candidate => Measurement.wasAskedFor(candidate.build))
      .flatMap { candidate =>
        Measurement.of(candidate.build).map(chooser.shuffled(candidate.join, _, "is the side that was held back"))
      }
      .find(_.isInstanceOf[ShuffledHashJoinExec])

  /** A side that is being measured comes before Spark's choice, which may have moved to the side that was held back. */
  private def insteadOfBroadcast(all: Seq[Candidate]): Seq[Candidate] = all.find(_.isSparksBroadcast) match {
    case Some(sparks) if mayStayOnDriver(sparks) => Nil
    case Some(sparks) if sparks.join.facts.isHinted || sparks.join.isNullAware => Seq(sparks)
    case Some(sparks) => (measuring(all).filter(isUnhinted) :+ sparks).distinct
    case None => Nil
  }

  private def mayStayOnDriver(candidate: Candidate): Boolean = candidate.build match {
    case _: BroadcastQueryStageExec | _: BroadcastExchangeLike | _: ShuttleBroadcastExec => true
    case stage: ShuffleQueryStageExec if Measurement.wasAskedFor(stage) => false
    case stage: ShuffleQueryStageExec if Exchanges.readBy(stage).isEmpty => true
    case build =>
      Measurement.of(build).exists(_.bytes <= Estimates.tinyBytes) ||
      Estimates.isProvablyTiny(candidate.logicalBuild) ||
      // Were it lost and run again, the partitions that its first run had pruned could be wrong for its second.
      (!candidate.join.facts.isRepeatable && candidate.prunesProbe)
  }

  private def insteadOfShuffle(all: Seq[Candidate], mustRunOnce: Seq[LogicalPlan], chooser: Chooser): Seq[Candidate] =
    if (conf.autoBroadcastJoinThreshold <= 0 || !all.forall(isUnhinted)) {
      Nil
    } else if (measuring(all).nonEmpty) {
      measuring(all)
    } else if (all.nonEmpty && mayChangeShuffledJoins && !mustRunOnce.exists(all.head.isPartOf)) {
      likeliestFirst(all).find(isWorthMeasuring(_, chooser)).toList
    } else {
      Nil
    }

  /** The side with the smaller estimate, after the other if that has the filters to more than make up the difference. */
  private def likeliestFirst(all: Seq[Candidate]): Seq[Candidate] = {
    val smaller = all.minBy(_.buildBytes)
    val filtered = all.filter { other =>
      (other ne smaller) && !other.joinsShuffle && other.buildBytes <= smaller.buildBytes * MaxGamble &&
      other.likelyBytes * GuessMargin < smaller.likelyBytes.min(smaller.buildBytes.toDouble) && !smaller.prunesProbe
    }
    filtered ++ Seq(smaller).filter(_.buildBytes / Estimates.Slack <= smaller.join.facts.probeBytes)
  }

  private def measuring(all: Seq[Candidate]): Seq[Candidate] =
    all.filter(candidate => Measurement.wasAskedFor(candidate.build)).sortBy(_.buildBytes)

  /** Adaptive execution adds hints of its own to stages, for reasons that hold only for Spark's own shuffle. */
  private def isUnhinted(candidate: Candidate): Boolean = candidate.hints.forall {
    // It gives this one for both of the others at once.
    case SHUFFLE_HASH =>
      candidate.joinsMeasuredStage && conf.getConf(SQLConf.ADAPTIVE_MAX_SHUFFLE_HASH_JOIN_LOCAL_MAP_THRESHOLD) > 0
    // By name, since Spark 4.3 no longer has it.
    case hint => (hint == NO_BROADCAST_HASH || hint.displayName == "prefer_shuffle_hash") && candidate.joinsStage
  }

  /** Under another cost evaluator, a join that turned out to need its shuffle could not get it back in time. */
  private def mayChangeShuffledJoins: Boolean =
    conf.getConf(SQLConf.ADAPTIVE_AUTO_BROADCASTJOIN_THRESHOLD).forall(_ > 0) &&
      conf.getConf(SQLConf.ADAPTIVE_CUSTOM_COST_EVALUATOR_CLASS).contains(classOf[JoinCostEvaluator].getName)

  private def isWorthMeasuring(candidate: Candidate, chooser: Chooser): Boolean = {
    val join = candidate.join
    val capacity = chooser.capacity
    def mayFit = if (needsNoShuffle(join.build, join.buildKeys)) {
      // Its exchange is one that no shuffled join would need.
      candidate.buildBytes <= capacity.broadcastBytes || Estimates.awaitsAggregate(candidate.logicalBuild)
    } else {
      candidate.buildBytes / Estimates.Slack <= hashableBytes(capacity) ||
      Estimates.mayBeFarSmaller(candidate.logicalBuild)
    }
    !needsNoShuffle(join.probe, join.probeKeys) && (join.build.isInstanceOf[ShuffleQueryStageExec] || mayFit)
  }

  private def needsNoShuffle(side: SparkPlan, keys: Seq[Expression]): Boolean =
    Partitionings.needsNoShuffle(side, ClusteredDistribution(keys))

  /** The most that one of the two hash joins could take, if the keys were spread evenly. */
  private def hashableBytes(capacity: Capacity): BigInt =
    (BigInt(capacity.taskBytes) * conf.numShufflePartitions).max(capacity.broadcastBytes)

  private def pending(candidate: Candidate, chooser: Chooser): SparkPlan = {
    val join = candidate.join
    if (join.build.isInstanceOf[ShuffleQueryStageExec]) {
      join
    } else {
      val exchange = BuildExchange.over(join.buildKeys, join.facts.isRepeatable, join.build)
      // A relation is two or three times the size of its rows.
      if (
        !candidate.isSparksBroadcast && candidate.buildBytes * 2 * Estimates.Slack > hashableBytes(chooser.capacity)
      ) {
        BuildExchange.askForSort(exchange, join.buildKeys)
      }
      join.withBuild(exchange)
    }
  }
}
