package org.apache.spark.shuffle.shuttle.sort

import io.shuttle.write.{KeyedWriter, RecordWriter}
import org.apache.spark.shuffle.shuttle.{RecordSink, RowFormat, RowPacker}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** Writes each UnsafeRow as the value of a keyed record. */
private[shuttle] final class KeyedRowSink(records: RecordWriter, format: RowFormat, order: KeyOrder)
    extends RecordSink {
  private val writer = new KeyedWriter(records)
  private val encoder = new KeyEncoder(order)
  private val packer = new RowPacker(format.fields)
  private var rowBytes = 0L

  override def write(partition: Int, key: Any, value: Any): Unit = {
    val row = value.asInstanceOf[UnsafeRow]
    val sortKey = encoder.encode(row)
    val offset = writer.begin(partition, sortKey.bytes, sortKey.length, packer.prepare(row))
    packer.write(row, writer.buffer, offset)
    writer.end()
    rowBytes += row.getSizeInBytes
  }

  /** Keys do not count, so that adaptive execution chooses joins as it does on stock Spark. */
  override def finish(): Unit = format.dataSize.foreach(_.add(rowBytes))
}
