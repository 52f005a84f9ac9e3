package org.apache.spark.shuffle.shuttle

import io.shuttle.ShuttleException
import org.apache.spark.TaskContext
import org.apache.spark.shuffle.shuttle.RowFormat.LengthBytes
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Points one reused row at each record in turn. A row is good until the next `next`, whatever `hasNext` is asked. */
private[shuttle] final class RowIterator(input: TaskInput, format: RowFormat, context: TaskContext)
    extends Iterator[Product2[Any, Any]] {
  private val row = new UnsafeRow(format.fields)
  private val pair: Product2[Any, Any] = (0, row)
  private var bytes: Array[Byte] = _
  private var end = 0
  private var offset = 0

  override def hasNext: Boolean = {
    context.killTaskIfInterrupted()
    input.hasRecord
  }

  override def next(): Product2[Any, Any] = {
    if (input.advance()) {
      bytes = input.groupBytes
      end = input.groupLength
      offset = 0
    }
    // Rows are read without bounds checks, so these are the only ones.
    val room = end - offset - LengthBytes
    val address = Platform.BYTE_ARRAY_OFFSET.toLong + offset
    val size = if (room < 0) -1 else Platform.getInt(bytes, address)
    if (size < 0 || size > room || (input.endsGroup && size != room)) {
      throw new ShuttleException("The rows in a batch do not add up to its length")
    }
    row.pointTo(bytes, address + LengthBytes, size)
    offset += LengthBytes + size
    pair
  }
}
