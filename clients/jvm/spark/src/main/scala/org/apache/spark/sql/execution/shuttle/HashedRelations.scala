package org.apache.spark.sql.execution.shuttle

import org.apache.spark.SparkConf
import org.apache.spark.internal.config.BUFFER_PAGESIZE
import org.apache.spark.memory.{TaskMemoryManager, UnifiedMemoryManager}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.joins.{HashedRelation, HashedRelationBroadcastMode}

/**
 * Builds a broadcast's relation as Spark does, on the heap and outside any task's memory, but from a small first page.
 * Spark 4.2 and later would start every relation with long keys at 64 MiB. Its factory is private to this package.
 */
private[spark] object HashedRelations {
  val FirstPageBytes: Long = 1L << 20

  def build(mode: HashedRelationBroadcastMode, rows: Iterator[InternalRow], sizeHint: Long): HashedRelation = {
    val conf = new SparkConf(false).set(BUFFER_PAGESIZE.key, s"${FirstPageBytes}b")
    val unlimited = new UnifiedMemoryManager(conf, Long.MaxValue, Long.MaxValue / 2, 1)
    HashedRelation(rows, mode.key, sizeHint.toInt, new TaskMemoryManager(unlimited, 0), mode.isNullAware)
  }
}
