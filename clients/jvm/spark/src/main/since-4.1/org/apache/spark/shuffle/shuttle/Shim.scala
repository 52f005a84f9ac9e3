package org.apache.spark.shuffle.shuttle

import org.apache.spark.ShuffleDependency
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.shuffle.checksum.RowBasedChecksum
import org.apache.spark.storage.BlockManagerId

/** What is particular to Spark 4.1 and later. */
private[shuttle] object Shim {

  /** Spark compares these between attempts of a map, to notice one whose output has changed. They may be off. */
  final class RowChecksums(dependency: ShuffleDependency[_, _, _]) {
    private val byPartition = dependency.rowBasedChecksums

    def update(partition: Int, key: Any, value: Any): Unit =
      if (byPartition.length > 0) {
        byPartition(partition).update(key, value)
      }

    def mapStatus(location: BlockManagerId, sizes: Array[Long], mapId: Long): MapStatus =
      MapStatus(location, sizes, mapId, RowBasedChecksum.getAggregatedChecksumValue(byPartition))
  }
}
