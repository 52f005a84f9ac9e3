package org.apache.spark.shuffle.shuttle.sort

import java.util.{Arrays, List => JavaList}

import io.shuttle.protocol.KeyedRecord
import io.shuttle.read.{Cursor, RecordSorter}
import org.apache.spark.TaskContext
import org.apache.spark.memory.SparkOutOfMemoryError
import org.apache.spark.shuffle.shuttle.PackedRows.SlackBytes
import org.apache.spark.unsafe.{Platform, UnsafeAlignedOffset}
import org.apache.spark.util.collection.unsafe.sort.{RecordComparator, UnsafeExternalSorter, UnsafeSorterIterator}

/**
 * Sorts keyed records with Spark's own sorter, which counts its memory and spills. Keys that fit their prefix get a
 * sorter of their own, which can use a radix sort: no key starts another, so equal prefixes are then equal keys.
 */
private[shuttle] final class SpillingSorter(context: TaskContext) extends RecordSorter {
  import SpillingSorter._

  // Each is made for its first record, so a read of sorted data pays for neither.
  private var shortKeys: UnsafeExternalSorter = _
  private var longKeys: UnsafeExternalSorter = _

  /** While it is being filled, Spark's sorter spills only for its own requests, so one could starve the other. */
  override def add(record: KeyedRecord): Unit =
    try insert(record)
    catch {
      case _: SparkOutOfMemoryError =>
        sorters.foreach(_.spill())
        insert(record)
    }

  private def insert(record: KeyedRecord): Unit = {
    val start = Platform.BYTE_ARRAY_OFFSET.toLong
    sorterFor(record).insertKVRecord(
      record.bytes,
      start + record.keyOffset,
      record.keyBytes,
      record.bytes,
      start + record.valueOffset,
      record.valueBytes,
      record.prefix,
      false
    )
  }

  override def sorted(): JavaList[Cursor] =
    Arrays.asList[Cursor](sorters.map(sorter => new SortedCursor(sorter.getSortedIterator)): _*)

  def peakBytes: Long = sorters.map(_.getPeakMemoryUsedBytes).sum

  def spilledBytes: Long = sorters.map(_.getSpillSize).sum

  def close(): Unit = sorters.foreach(_.cleanupResources())

  private def sorters: Seq[UnsafeExternalSorter] = Seq(shortKeys, longKeys).filter(_ != null)

  private def sorterFor(record: KeyedRecord): UnsafeExternalSorter =
    if (record.keyBytes <= KeyedRecord.PREFIX_BYTES) {
      if (shortKeys == null) {
        shortKeys = SparkSorters.create(context, KeyComparator, FirstRecords, radix = true)
      }
      shortKeys
    } else {
      if (longKeys == null) {
        longKeys = SparkSorters.create(context, KeyComparator, FirstRecords, radix = false)
      }
      longKeys
    }
}

/** Spark's sorter holds each record as `[key bytes][key][value]`. */
private object SpillingSorter {
  private final val FirstRecords = 4096
  private final val WordBytes = 8
  private val LengthBytes = UnsafeAlignedOffset.getUaoSize

  private object KeyComparator extends RecordComparator {
    override def compare(
        left: AnyRef,
        leftAt: Long,
        leftSize: Int,
        right: AnyRef,
        rightAt: Long,
        rightSize: Int
    ): Int = {
      val leftBytes = UnsafeAlignedOffset.getSize(left, leftAt)
      val rightBytes = UnsafeAlignedOffset.getSize(right, rightAt)
      val common = math.min(leftBytes, rightBytes)
      val order = compareBytes(left, leftAt + LengthBytes, right, rightAt + LengthBytes, common)
      if (order == 0) leftBytes - rightBytes else order
    }

    private def compareBytes(left: AnyRef, leftAt: Long, right: AnyRef, rightAt: Long, count: Int): Int = {
      var done = 0
      while (
        count - done >= WordBytes && Platform.getLong(left, leftAt + done) == Platform.getLong(right, rightAt + done)
      ) {
        done += WordBytes
      }
      var order = 0
      while (order == 0 && done < count) {
        order = (Platform.getByte(left, leftAt + done) & 0xff) - (Platform.getByte(right, rightAt + done) & 0xff)
        done += 1
      }
      order
    }
  }

  /** Copies each record out, since the sorter's pages are no byte arrays and may be spilled or freed. */
  private final class SortedCursor(records: UnsafeSorterIterator) extends Cursor {
    private val record = new KeyedRecord
    private var bytes = Array.emptyByteArray

    override def next(): KeyedRecord = if (records.hasNext) load() else null

    private def load(): KeyedRecord = {
      records.loadNext()
      val base = records.getBaseObject
      val offset = records.getBaseOffset
      val size = records.getRecordLength - LengthBytes
      val keyBytes = UnsafeAlignedOffset.getSize(base, offset)
      if (size > bytes.length - SlackBytes) {
        bytes = new Array[Byte](Math.addExact(size, SlackBytes))
      }
      Platform.copyMemory(base, offset + LengthBytes, bytes, Platform.BYTE_ARRAY_OFFSET.toLong, size.toLong)
      record.pointTo(bytes, 0, keyBytes, size - keyBytes)
      record
    }
  }
}
