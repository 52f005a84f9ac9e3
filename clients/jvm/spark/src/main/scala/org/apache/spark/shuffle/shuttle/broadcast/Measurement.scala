package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.shuffle.shuttle.sort.Exchanges
import org.apache.spark.sql.catalyst.expressions.{BindReferences, Expression}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.HashJoin
import org.apache.spark.util.Utils

/** The true size of a side that has been written. */
private[shuttle] final class Measurement private (val stage: ShuffleQueryStageExec, val exchange: ShuffleExchangeExec) {
  private val statistics = exchange.runtimeStatistics

  val rows: Long = statistics.rowCount.get.toLong
  val bytes: Long = statistics.sizeInBytes.toLong

  /** None if Spark wrote the side for reasons of its own. */
  private def census: Option[Census] = Measurement.censusNode(stage).map(_.census)

  /** The rows, if they were so few that they came to the driver with their counts. */
  lazy val packedRows: Option[Seq[Array[Byte]]] = census.flatMap(_.packedRows)

  def isPartitionedOn(keys: Seq[Expression]): Boolean = stage.outputPartitioning match {
    case hash: HashPartitioning => hash.expressions.corresponds(keys)(_.semanticEquals(_))
    case _ => false
  }

  /** For keys as a relation has them: bound to ordinals, and whole numbers cast to long. */
  def isPartitionedOnBound(keys: Seq[Expression]): Boolean = stage.outputPartitioning match {
    case HashPartitioning(Seq(key), _) =>
      HashJoin
        .rewriteKeyExpr(Seq(BindReferences.bindReference(key, stage.output)))
        .corresponds(keys)(_.semanticEquals(_))
    case _ => false
  }

  /** By the exchange's keys, which may not be the join's. */
  def counts: Option[Counts] = census.flatMap(_.counts)

  def countsBy(keys: Seq[Expression]): Option[Counts] = counts.filter(_ => isPartitionedOn(keys))

  /** Compressed, as adaptive execution sees them when it coalesces partitions. */
  def storedBytes: Array[Long] = stage.mapStats.fold(new Array[Long](exchange.numPartitions))(_.bytesByPartitionId)

  override def toString: String = s"$rows rows and ${Utils.bytesToString(bytes)}"
}

private[shuttle] object Measurement {
  def of(side: SparkPlan): Option[Measurement] = side match {
    case read: AQEShuffleReadExec => of(read.child)
    case stage: ShuffleQueryStageExec if stage.isMaterialized => Exchanges.readBy(stage).map(new Measurement(stage, _))
    case _ => None
  }

  /** Whether the side is a stage that was started to be measured. It may still be running. */
  def wasAskedFor(side: SparkPlan): Boolean = side.isInstanceOf[ShuffleQueryStageExec] && censusNode(side).nonEmpty

  private def censusNode(stage: SparkPlan): Option[CensusExec] =
    Exchanges.readBy(stage).flatMap(_.collectFirst { case node: CensusExec => node })
}
