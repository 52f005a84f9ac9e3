package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection, UnsafeRow}

/**
 * Turns rows into keys that compare, as unsigned bytes, in the given order. No key is the start of another, so the keys
 * of a longer order also sort by each of its prefixes.
 */
private[shuttle] final class KeyEncoder(order: KeyOrder) {
  private final val NullFirst = 0x00
  private final val NullLast = 0xff

  private val columns = order.columns.toArray
  private val encoders = columns.map(column => ValueEncoder.of(column.value.dataType).get)
  private val key = new KeyBuffer

  // Plain columns are read from the row itself, which spares generating code and copying them.
  private val references = columns.map(_.value).collect { case reference: BoundReference => reference.ordinal }
  private val isPlain = references.length == columns.length
  private val ordinals = if (isPlain) references else columns.indices.toArray
  private val projection = if (isPlain) null else UnsafeProjection.create(order.columns.map(_.value))

  /** The key is good until the next call. */
  def encode(row: UnsafeRow): KeyBuffer = {
    val values = if (isPlain) row else projection(row)
    key.clear()
    var index = 0
    while (index < columns.length) {
      writeColumn(values, index)
      index += 1
    }
    key
  }

  private def writeColumn(values: UnsafeRow, index: Int): Unit =
    if (values.isNullAt(ordinals(index))) {
      key.writeByte(if (columns(index).nullsFirst) NullFirst else NullLast)
    } else {
      val start = key.length
      encoders(index).write(values, ordinals(index), key)
      if (!columns(index).ascending) {
        key.invertFrom(start)
      }
    }
}
