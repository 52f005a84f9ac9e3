package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.internal.config.SHUFFLE_SPILL_NUM_ELEMENTS_FORCE_SPILL_THRESHOLD
import org.apache.spark.sql.types.StringType
import org.apache.spark.unsafe.types.UTF8String
import org.apache.spark.util.collection.unsafe.sort.{PrefixComparators, RecordComparator, UnsafeExternalSorter}

/** What the sort needs that is particular to Spark 3.5. */
private[shuttle] object SortShim {

  /** This version has no collations. */
  def collationKey(string: StringType): Option[UTF8String => Array[Byte]] = None

  def keysKeepGroups(string: StringType): Boolean = true

  def keysKeepOrder(string: StringType): Boolean = true

  def newSorter(context: TaskContext, keys: RecordComparator, records: Int, radix: Boolean): UnsafeExternalSorter = {
    val env = SparkEnv.get
    UnsafeExternalSorter.create(
      context.taskMemoryManager(),
      env.blockManager,
      env.serializerManager,
      context,
      () => keys,
      PrefixComparators.LONG,
      records,
      env.memoryManager.pageSizeBytes,
      env.conf.get(SHUFFLE_SPILL_NUM_ELEMENTS_FORCE_SPILL_THRESHOLD),
      radix
    )
  }
}
