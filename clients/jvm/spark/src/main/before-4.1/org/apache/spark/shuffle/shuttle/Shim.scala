package org.apache.spark.shuffle.shuttle

import org.apache.spark.ShuffleDependency
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.storage.BlockManagerId

/** What is particular to Spark 3.5 and 4.0. */
private[shuttle] object Shim {

  /** These have no row checksums. */
  final class RowChecksums(dependency: ShuffleDependency[_, _, _]) {
    def update(partition: Int, key: Any, value: Any): Unit = ()

    def mapStatus(location: BlockManagerId, sizes: Array[Long], mapId: Long): MapStatus =
      MapStatus(location, sizes, mapId)
  }
}
