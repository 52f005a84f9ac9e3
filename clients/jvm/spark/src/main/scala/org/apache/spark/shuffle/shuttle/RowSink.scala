package org.apache.spark.shuffle.shuttle

import io.shuttle.write.RecordWriter
import org.apache.spark.shuffle.shuttle.PackedRows.address
import org.apache.spark.shuffle.shuttle.RowFormat._
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Packs each UnsafeRow into its partition's buffer, and allocates nothing for it. */
private[shuttle] final class RowSink(writer: RecordWriter, format: RowFormat) extends RecordSink {
  private val packer = new RowPacker(format.fields)
  private var rowBytes = 0L

  override def write(partition: Int, key: Any, value: Any): Unit = {
    val row = value.asInstanceOf[UnsafeRow]
    val size = packer.prepare(row)
    rowBytes += row.getSizeInBytes
    if (size <= RecordWriter.BATCH_BYTES - LengthBytes) {
      val offset = writer.reserveRecord(partition, LengthBytes + size)
      val buffer = writer.buffer(partition)
      Platform.putShort(buffer, address(offset), size.toShort)
      packer.write(row, buffer, offset + LengthBytes)
    } else {
      writeLarge(partition, row)
    }
  }

  private def writeLarge(partition: Int, row: UnsafeRow): Unit = {
    val scratch = new Array[Byte](RecordWriter.BATCH_BYTES)
    Platform.putShort(scratch, address(0), Unpacked.toShort)
    Platform.putInt(scratch, address(LengthBytes), row.getSizeInBytes)
    writer.append(partition, scratch, 0, UnpackedHeaderBytes)
    row.writeToStream(new PartitionOutput(writer, partition), scratch)
    writer.endRecords(partition, 1)
  }

  override def finish(): Unit = format.dataSize.foreach(_.add(rowBytes))
}
