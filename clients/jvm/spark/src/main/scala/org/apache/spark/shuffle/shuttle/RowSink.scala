package org.apache.spark.shuffle.shuttle

import io.shuttle.write.RecordWriter
import org.apache.spark.shuffle.shuttle.RowFormat.LengthBytes
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Copies each UnsafeRow once, into its partition's buffer, and allocates nothing for it. */
private[shuttle] final class RowSink(writer: RecordWriter, format: RowFormat) extends RecordSink {
  private var rowBytes = 0L

  override def write(partition: Int, key: Any, value: Any): Unit = {
    val row = value.asInstanceOf[UnsafeRow]
    val size = row.getSizeInBytes
    rowBytes += size
    if (size <= RecordWriter.BATCH_BYTES - LengthBytes) {
      val offset = Platform.BYTE_ARRAY_OFFSET.toLong + writer.reserveRecord(partition, LengthBytes + size)
      val buffer = writer.buffer(partition)
      Platform.putInt(buffer, offset, size)
      row.writeToMemory(buffer, offset + LengthBytes)
    } else {
      writeLarge(partition, row)
    }
  }

  private def writeLarge(partition: Int, row: UnsafeRow): Unit = {
    val scratch = new Array[Byte](RecordWriter.BATCH_BYTES)
    Platform.putInt(scratch, Platform.BYTE_ARRAY_OFFSET.toLong, row.getSizeInBytes)
    writer.append(partition, scratch, 0, LengthBytes)
    row.writeToStream(new PartitionOutput(writer, partition), scratch)
    writer.endRecords(partition, 1)
  }

  override def finish(): Unit = format.dataSize.foreach(_.add(rowBytes))
}
