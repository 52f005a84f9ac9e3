package org.apache.spark.shuffle.shuttle.broadcast

import java.nio.ByteBuffer
import java.util.Arrays

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Gathers a task's rows for the driver, and gives up for good once they pass a limit. */
private[shuttle] final class RowPack(limitBytes: Long) {
  private var buffer = ByteBuffer.allocate(4096)
  private var rowBytes = 0L

  def isOverLimit: Boolean = rowBytes > limitBytes

  def add(row: UnsafeRow): Unit = {
    rowBytes += row.getSizeInBytes
    if (isOverLimit) {
      buffer = null
    } else {
      val bytes = Integer.BYTES + row.getSizeInBytes
      if (buffer.remaining < bytes) {
        buffer = ByteBuffer.allocate(2 * (buffer.position() + bytes)).put(buffer.flip())
      }
      row.writeTo(buffer.putInt(row.getSizeInBytes))
    }
  }

  def result: Option[Array[Byte]] = Option(buffer).map(packed => Arrays.copyOf(packed.array, packed.position()))
}

private[shuttle] object RowPack {
  def rows(packed: Array[Byte], fields: Int): Iterator[UnsafeRow] = new Iterator[UnsafeRow] {
    private val input = ByteBuffer.wrap(packed)

    override def hasNext: Boolean = input.hasRemaining

    override def next(): UnsafeRow = {
      val bytes = new Array[Byte](input.getInt())
      input.get(bytes)
      val row = new UnsafeRow(fields)
      row.pointTo(bytes, Platform.BYTE_ARRAY_OFFSET.toLong, bytes.length)
      row
    }
  }
}
