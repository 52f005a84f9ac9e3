package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, ShuffledJoin}

/** Makes a stage ready to run, once Spark has made all its own choices for it. */
private[shuttle] object FinishStage extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    lazy val chooser = new Chooser(plan)
    val chosen = PlanPruning.dropUnbounded(plan).transformUp {
      case join: PendingJoinExec => chooseLate(join, chooser)
      case broadcast @ ShuttleBroadcastExec(_, read: AQEShuffleReadExec) => broadcast.copy(child = read.child)
    }
    chosen.transformUp {
      case join if Choice.of(join).nonEmpty || isOurBroadcast(join) =>
        val reason = Choice.of(join).fold("broadcast")(_.reason)
        logInfo(s"Shuttle chose for the join on ${Choice.of(join).toList.flatMap(_.buildKeys).mkString(", ")}: $reason")
        ChosenJoinExec(reason, join)
    }
  }

  /** It needs its `ChosenJoinExec` even if another rule has dropped the tag. */
  private def isOurBroadcast(node: SparkPlan): Boolean =
    node.isInstanceOf[BroadcastHashJoinExec] && node.children.exists(_.isInstanceOf[ShuttleBroadcastExec])

  /** Spark does not plan again if it finds the build side already written, as by a subquery. */
  private def chooseLate(pending: PendingJoinExec, chooser: Chooser): SparkPlan = {
    val size = Measurement.of(pending.build).getOrElse {
      throw new IllegalStateException(s"Another extension has replaced the exchange of Shuttle's join:\n$pending")
    }
    val join = pending.withBuild(size.stage)
    chooser.broadcast(join, size) match {
      case Right(broadcast) => broadcast
      case Left(reason) =>
        chooser.shuffled(join, size, reason).transformUp {
          case shuffled: ShuffledJoin if shuffled.children.exists(_ eq size.stage) =>
            withExchanges(shuffled, join, size)
        }
    }
  }

  /** These exchanges run as part of the stage, so nothing coalesces or splits their partitions. */
  private def withExchanges(shuffled: ShuffledJoin, join: PendingJoinExec, size: Measurement): SparkPlan = {
    val isReusable = size.isPartitionedOn(join.buildKeys)
    val partitions = if (isReusable) size.exchange.numPartitions else conf.numShufflePartitions
    def partitioned(side: SparkPlan, keys: Seq[Expression]) =
      if (isReusable && (side eq size.stage)) side else ShuffleExchangeExec(HashPartitioning(keys, partitions), side)

    val sides = Seq(partitioned(join.left, join.leftKeys), partitioned(join.right, join.rightKeys))
    shuffled.withNewChildren(sides.zip(shuffled.requiredChildOrdering).map { case (side, order) =>
      if (order.isEmpty) side else SortExec(order, global = false, side)
    })
  }
}
