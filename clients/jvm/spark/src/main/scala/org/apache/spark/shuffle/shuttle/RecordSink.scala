package org.apache.spark.shuffle.shuttle

import java.io.OutputStream

import io.shuttle.write.RecordWriter

/** Takes a map task's records, and in the end passes their bytes to a RecordWriter. */
private[shuttle] trait RecordSink {
  def write(partition: Int, key: Any, value: Any): Unit

  /** Says that no record for this partition will come for a while. */
  def leave(partition: Int): Unit = ()

  /** Passes on all that it holds. */
  def finish(): Unit

  /** Frees what it holds, whether or not the task has succeeded. */
  def close(): Unit = ()
}

/** Appends what a serializer writes to one partition. Closing it has no effect on the writer. */
private[shuttle] final class PartitionOutput(writer: RecordWriter, var partition: Int) extends OutputStream {
  private val oneByte = new Array[Byte](1)
  private var count = 0L

  def bytesWritten: Long = count

  override def write(byte: Int): Unit = {
    oneByte(0) = byte.toByte
    write(oneByte, 0, 1)
  }

  override def write(bytes: Array[Byte], offset: Int, length: Int): Unit = {
    writer.append(partition, bytes, offset, length)
    count += length
  }
}
