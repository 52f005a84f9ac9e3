package org.apache.spark.shuffle.shuttle

import io.shuttle.ShuttleException
import org.apache.spark.TaskContext
import org.apache.spark.shuffle.shuttle.PackedRows.address
import org.apache.spark.shuffle.shuttle.RowFormat._
import org.apache.spark.unsafe.Platform

/** Gives each record in one reused row, which is good until the next `next`, whatever `hasNext` is asked. */
private[shuttle] final class RowIterator(input: TaskInput, format: RowFormat, context: TaskContext)
    extends Iterator[Product2[Any, Any]] {
  private val unpacker = new RowUnpacker(format.fields)
  private val pair: Product2[Any, Any] = (0, unpacker.row)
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
    requireFit(LengthBytes <= end - offset)
    val length = Platform.getShort(bytes, address(offset)) & 0xffff
    if (length == Unpacked) {
      requireFit(UnpackedHeaderBytes <= end - offset)
      val size = Platform.getInt(bytes, address(offset + LengthBytes))
      unpacker.row.pointTo(bytes, address(take(UnpackedHeaderBytes, size)), size)
    } else {
      unpacker.unpack(bytes, take(LengthBytes, length), length)
    }
    pair
  }

  /** Steps over a record, and returns where its row starts. */
  private def take(headerBytes: Int, rowBytes: Int): Int = {
    val start = offset + headerBytes
    requireFit(rowBytes >= 0 && (if (input.endsGroup) rowBytes == end - start else rowBytes <= end - start))
    offset = start + rowBytes
    start
  }

  /** Rows are read without bounds checks, so these are the only ones. */
  private def requireFit(fits: Boolean): Unit =
    if (!fits) {
      throw new ShuttleException("The rows in a batch do not add up to its length")
    }
}
