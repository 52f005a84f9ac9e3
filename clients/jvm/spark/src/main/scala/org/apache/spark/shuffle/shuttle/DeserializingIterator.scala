package org.apache.spark.shuffle.shuttle

import java.io.ByteArrayInputStream

import io.shuttle.ShuttleException
import org.apache.spark.TaskContext
import org.apache.spark.serializer.Serializer

/** Reads each group through a stream of the job's serializer, and holds it to the number of records written. */
private[shuttle] final class DeserializingIterator(input: TaskInput, serializer: Serializer, context: TaskContext)
    extends Iterator[Product2[Any, Any]] {
  private val instance = serializer.newInstance()
  private var group: Iterator[(Any, Any)] = Iterator.empty

  override def hasNext: Boolean = {
    context.killTaskIfInterrupted()
    input.hasRecord
  }

  override def next(): Product2[Any, Any] = {
    if (input.advance()) {

      group =
        instance.deserializeStream(new ByteArrayInputStream(input.groupBytes, 0, input.groupLength)).asKeyValueIterator
    }
    if (!group.hasNext) {
      throw new ShuttleException("The serializer found fewer records in a batch than were written")
    }
    val record = group.next()
    // Asking also lets the stream read to its end and close, before the next group overwrites its bytes.
    if (input.endsGroup && group.hasNext) {
      throw new ShuttleException("The serializer found more records in a batch than were written")
    }
    record
  }
}
