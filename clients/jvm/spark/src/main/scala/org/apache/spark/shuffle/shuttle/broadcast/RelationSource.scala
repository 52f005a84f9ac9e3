package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.{Partition, ShuffleDependency, SparkEnv, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode
import org.apache.spark.storage.ShuffleBlockId

/**
 * All that a task needs to build a relation.
 *
 * @param partition the one partition of `whole`, which has all of the shuffle's
 */
private[shuttle] final class RelationSource(
    val broadcastId: Long,
    whole: RDD[InternalRow],
    partition: Partition,
    val dependency: ShuffleDependency[_, _, _],
    val mode: HashedRelationBroadcastMode,
    val footprint: Footprint,
    val denseLayout: Option[DenseLayout]
) extends Serializable {

  def rows(context: TaskContext): Iterator[InternalRow] = whole.iterator(partition, context)

  /** The attempts whose output Spark now takes for the shuffle. */
  def attempts(): Set[Long] = SparkEnv.get.mapOutputTracker
    .getMapSizesByExecutorId(dependency.shuffleId, 0, Int.MaxValue, 0, dependency.partitioner.numPartitions)
    .flatMap { case (_, blocks) => blocks.iterator.map(_._1.asInstanceOf[ShuffleBlockId].mapId) }
    .toSet
}
