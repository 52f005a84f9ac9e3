package org.apache.spark.shuffle.shuttle.broadcast

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.nio.ByteBuffer

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Gathers a task's rows for the driver, and gives up for good once they pass a limit. */
private[shuttle] final class RowPack(limitBytes: Long) {
  private val scratch = new Array[Byte](4096)
  private var buffer = new ByteArrayOutputStream
  private var output = new DataOutputStream(buffer)
  private var rowBytes = 0L

  def isOverLimit: Boolean = rowBytes > limitBytes

  def add(row: UnsafeRow): Unit = {
    rowBytes += row.getSizeInBytes
    if (isOverLimit) {
      buffer = null
      output = null
    } else {
      output.writeInt(row.getSizeInBytes)
      row.writeToStream(output, scratch)
    }
  }

  def result: Option[Array[Byte]] = Option(buffer).map(_.toByteArray)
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
