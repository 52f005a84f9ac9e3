package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeRow}
import org.apache.spark.sql.execution.shuttle.HashedRelations.FirstPageBytes
import org.apache.spark.sql.types.LongType

/**
 * An upper bound on the memory that one of Spark's hashed relations takes.
 *
 * @param peakBytes while it is built, when it holds an array and that array's successor
 * @param sizeHint has Spark allocate the whole index at once
 */
private[shuttle] final case class Footprint(bytes: Long, peakBytes: Long, sizeHint: Long)

private[shuttle] object Footprint {
  private val WordBytes = 8L

  /** Spark refuses a relation with more than 8 GiB of rows, and one that stays under this is within all its limits. */
  val MaxBytes: Long = 8L << 30

  /** @param keys as the join has packed them */
  def of(keys: Seq[Expression], fields: Int, rows: Long, rowBytes: Long): Footprint =
    if (hasLongKey(keys)) {
      val page = math.max(FirstPageBytes, powerOfTwoFrom(rowBytes + rows * WordBytes))
      val index = WordBytes * powerOfTwoFrom(math.max(4 * rows, 1024))
      Footprint(page + index, page + index + math.max(page / 2, index), 2 * rows)
    } else {
      val variableBytes = math.max(0, rowBytes - rows * fixedRowBytes(fields))
      val variableKeyBytes = if (keys.forall(key => UnsafeRow.isFixedLength(key.dataType))) 0L else variableBytes
      // Each record has its own copy of the key, two lengths and a link.
      val records = rowBytes + variableKeyBytes + rows * (fixedRowBytes(keys.size) + 2 * WordBytes)
      val pages = inPages(records, rows)
      val index = 2 * WordBytes * powerOfTwoFrom(math.max(2 * rows + 4, 64))
      Footprint(pages + index, pages + index + index / 2, rows * 4 / 3 + 1)
    }

  /** Spark has one class of relation for such keys, and another for all the rest. */
  def hasLongKey(keys: Seq[Expression]): Boolean = keys.map(_.dataType) == Seq(LongType)

  def fixedRowBytes(fields: Int): Long = UnsafeRow.calculateBitSetWidthInBytes(fields) + fields * WordBytes

  /** A record is never split, so each page may end in a gap, and the last may be nearly empty. */
  private def inPages(recordBytes: Long, records: Long): Long = {
    val pageBytes = SparkEnv.get.memoryManager.pageSizeBytes
    val gapBytes = math.min(recordBytes / math.max(1, records) + WordBytes, pageBytes / 2)
    (recordBytes / (pageBytes - gapBytes) + 1) * pageBytes
  }

  private def powerOfTwoFrom(number: Long): Long = java.lang.Long.highestOneBit(math.max(1, 2 * number - 1))
}
