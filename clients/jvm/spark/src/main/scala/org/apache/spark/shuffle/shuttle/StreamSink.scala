package org.apache.spark.shuffle.shuttle

import io.shuttle.write.RecordWriter
import org.apache.spark.serializer.{SerializationStream, Serializer}

/**
 * For serializers such as Java's, whose output can be read only from the start of a stream. Each partition has a stream
 * of its own, which is closed when it has about filled a batch. A reader gets each closed stream as one group.
 */
private[shuttle] final class StreamSink(writer: RecordWriter, serializer: Serializer, partitions: Int)
    extends RecordSink {
  // Short of a batch, so that the record that crosses the line seldom spills over into a second one.
  private val FullBytes = RecordWriter.BATCH_BYTES * 7 / 8

  private val instance = serializer.newInstance()
  private val streams = new Array[OpenStream](partitions)

  private class OpenStream(partition: Int) {
    val output: PartitionOutput = new PartitionOutput(writer, partition)
    val stream: SerializationStream = instance.serializeStream(output)
    var records: Int = 0
  }

  override def write(partition: Int, key: Any, value: Any): Unit = {
    if (streams(partition) == null) {
      // Cutting only now lets a partition's final stream go out as its LAST batch.
      writer.cut(partition)
      streams(partition) = new OpenStream(partition)
    }
    val open = streams(partition)
    open.stream.writeKey[Any](key)
    open.stream.writeValue[Any](value)
    open.records += 1
    if (open.output.bytesWritten >= FullBytes) {
      leave(partition)
    }
  }

  override def leave(partition: Int): Unit = {
    val open = streams(partition)
    if (open != null) {
      open.stream.close()
      writer.endRecords(partition, open.records)
      streams(partition) = null
    }
  }

  override def finish(): Unit = streams.indices.foreach(leave)
}
