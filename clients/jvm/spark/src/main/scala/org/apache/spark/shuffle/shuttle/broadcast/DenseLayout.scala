package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode
import org.apache.spark.sql.execution.shuttle.{DenseRelation, KeyRanks, RowSlots}

/**
 * The bounds of a dense relation, from the census. A side that runs again can break them, so building holds them against
 * every row.
 *
 * @param room None if the join asks only whether a key is there
 */
private[shuttle] final case class DenseLayout(firstKey: Long, range: Int, fields: Int, room: Option[RowRoom]) {

  def footprint: Footprint = {
    val bytes = KeyRanks.bytesFor(range) + room.fold(0L)(_.slotBytes)
    Footprint(bytes, bytes + room.fold(0L)(_.words.toLong * java.lang.Long.BYTES), room.fold(1L)(_.rows.toLong))
  }

  /** For a set of keys that has outgrown its range. Spark's relation would keep every row, in memory never claimed. */
  def widenedTo(mode: HashedRelationBroadcastMode, rows: Iterator[InternalRow]): DenseLayout = {
    val keys = rows.map(UnsafeProjection.create(mode.key)).filterNot(_.isNullAt(0)).map(_.getLong(0))
    val (lowest, highest) = keys.foldLeft((firstKey, firstKey)) { case ((low, high), key) =>
      (low.min(key), high.max(key))
    }
    val widened = BigInt(highest) - lowest + 1
    if (widened.isValidInt) copy(firstKey = lowest, range = widened.toInt) else this
  }

  /** None if the rows do not fit it after all. */
  def tryBuild(mode: HashedRelationBroadcastMode, rows: Iterator[InternalRow]): Option[DenseRelation] = {
    val ranks = new KeyRanks(firstKey, range)
    val slots = room.map(limits => new RowSlots.Builder(limits.rows, limits.words, limits.maxRowBytes)).orNull
    val keyOf = UnsafeProjection.create(mode.key)
    var fits = true
    while (fits && rows.hasNext) {
      val row = rows.next().asInstanceOf[UnsafeRow]
      val key = keyOf(row)
      if (!key.isNullAt(0)) {
        val index = ranks.add(key.getLong(0))
        fits = index >= 0 && (slots == null || slots.tryAdd(index, row))
      }
    }
    val keys = ranks.seal()
    if (fits) Some(new DenseRelation(ranks, if (slots == null) null else slots.build(ranks, keys), fields)) else None
  }
}

/** @param words of all rows as they come, each with one more */
private[shuttle] final case class RowRoom(rows: Int, words: Int, maxRowBytes: Int) {
  def slotBytes: Long = rows.toLong * RowSlots.wordsFor(maxRowBytes) * java.lang.Long.BYTES
}

private[shuttle] object DenseLayout {

  /**
   * Only where it takes no more memory than Spark's relation would.
   *
   * @param counts by the relation's key
   */
  def of(counts: Counts, fields: Int, needsRows: Boolean, sparks: Footprint): Option[DenseLayout] = {
    val range = BigInt(counts.highestKey) - counts.lowestKey + 1
    val rows = counts.rows.sum
    val slotBytes = BigInt(rows) * RowSlots.wordsFor(counts.maxRowBytes) * java.lang.Long.BYTES
    if (range <= 0 || !range.isValidInt || (needsRows && slotBytes > Footprint.MaxBytes)) {
      None
    } else {
      def room = RowRoom(rows.toInt, (rows + counts.bytes.sum / java.lang.Long.BYTES).toInt, counts.maxRowBytes)
      Some(DenseLayout(counts.lowestKey, range.toInt, fields, if (needsRows) Some(room) else None))
        .filter(_.footprint.peakBytes <= sparks.peakBytes)
    }
  }
}
