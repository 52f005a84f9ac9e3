package org.apache.spark.shuffle.shuttle

import io.shuttle.spark.SparkLine
import org.apache.spark.{ShuffleDependency, SparkConf, TaskContext}
import org.apache.spark.shuffle._
import org.apache.spark.shuffle.sort.SortShuffleManager
import org.apache.spark.storage.BlockId

/**
 * The class to name in `spark.shuffle.manager`.
 *
 * It extends Spark's own manager only because Spark SQL copies every row for any other. In return, writers must take a
 * row's bytes before they ask for the next row.
 */
private[spark] class ShuttleShuffleManager(conf: SparkConf, isDriver: Boolean)
    extends SortShuffleManager({ SparkLine.check(); conf }) {
  if (isDriver) {
    Settings.requirePlugin(conf)
  }

  private def fellBack: Boolean = isDriver && Fallback.isActive(conf)

  /** There are no local files, so Spark must not ask an external shuffle service to delete any. */
  override val shuffleBlockResolver: IndexShuffleBlockResolver = new IndexShuffleBlockResolver(conf) {
    override def getBlocksForShuffle(shuffleId: Int, mapId: Long): Seq[BlockId] =
      if (fellBack) super.getBlocksForShuffle(shuffleId, mapId) else Nil
  }

  override def registerShuffle[K, V, C](shuffleId: Int, dependency: ShuffleDependency[K, V, C]): ShuffleHandle =
    if (fellBack) {
      super.registerShuffle(shuffleId, dependency)
    } else {
      ShuttleDriverPlugin.registry
        .getOrElse(throw new IllegalStateException("Shuttle's plugin is not running"))
        .register(shuffleId, dependency)
    }

  override def getWriter[K, V](
      handle: ShuffleHandle,
      mapId: Long,
      context: TaskContext,
      metrics: ShuffleWriteMetricsReporter
  ): ShuffleWriter[K, V] = handle match {
    case ours: ShuttleHandle[K, V, Any] @unchecked => new ShuttleWriter(ours, mapId, context, metrics)
    case _ => super.getWriter(handle, mapId, context, metrics)
  }

  override def getReader[K, C](
      handle: ShuffleHandle,
      startMapIndex: Int,
      endMapIndex: Int,
      startPartition: Int,
      endPartition: Int,
      context: TaskContext,
      metrics: ShuffleReadMetricsReporter
  ): ShuffleReader[K, C] = handle match {
    case ours: ShuttleHandle[K, Any, C] @unchecked =>
      new ShuttleReader(ours, startMapIndex until endMapIndex, startPartition until endPartition, context, metrics)
    case _ => super.getReader(handle, startMapIndex, endMapIndex, startPartition, endPartition, context, metrics)
  }

  override def unregisterShuffle(shuffleId: Int): Boolean = {
    if (isDriver) {
      ShuttleDriverPlugin.registry.foreach(_.drop(shuffleId))
    }
    !fellBack || super.unregisterShuffle(shuffleId)
  }
}
