package org.apache.spark.shuffle.shuttle

import io.shuttle.write.RecordWriter
import org.apache.spark.serializer.Serializer

/** For serializers such as Kryo, whose records can be cut apart and joined: one stream serves all partitions. */
private[shuttle] final class RelocatableSink(writer: RecordWriter, serializer: Serializer) extends RecordSink {
  private val output = new PartitionOutput(writer, 0)
  private val stream = serializer.newInstance().serializeStream(output)

  override def write(partition: Int, key: Any, value: Any): Unit = {
    output.partition = partition
    stream.writeKey[Any](key)
    stream.writeValue[Any](value)
    stream.flush()
    writer.endRecords(partition, 1)
  }

  override def finish(): Unit = stream.close()
}
