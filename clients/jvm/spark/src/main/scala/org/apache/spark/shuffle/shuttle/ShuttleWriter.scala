package org.apache.spark.shuffle.shuttle

import io.shuttle.transport.Transport
import io.shuttle.write.{Attempt, BatchWriter, RecordWriter, WriteListener}
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.internal.config.SHUFFLE_SORT_BYPASS_MERGE_THRESHOLD
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.shuffle.{ShuffleWriteMetricsReporter, ShuffleWriter}
import org.apache.spark.shuffle.shuttle.sort.KeyedRowSink

/** Writes one map task's output. Spark's `mapId` is unique in the application, so it serves as the attempt's number. */
private[shuttle] final class ShuttleWriter[K, V](
    handle: ShuttleHandle[K, V, Any],
    mapId: Long,
    context: TaskContext,
    metrics: ShuffleWriteMetricsReporter
) extends ShuffleWriter[K, V] {
  private val dependency = handle.dependency
  private val partitions = dependency.partitioner.numPartitions
  private val checksums = new Shim.RowChecksums(dependency)
  private var streamBytes: Array[Long] = _

  override def write(records: Iterator[Product2[K, V]]): Unit = {
    val memory = new WriterMemory(context)
    val writer = new RecordWriter(newBatchWriter(), memory)
    try {
      memory.releaseFrom(writer)
      val sink = newSink(writer, memory)
      try {
        writeAll(records, sink)
        sink.finish()
      } finally sink.close()
      streamBytes = writer.finish()
    } finally {
      writer.close()
      context.taskMetrics().incPeakExecutionMemory(memory.peakBytes)
    }
  }

  override def stop(success: Boolean): Option[MapStatus] =
    if (success) Some(checksums.mapStatus(handle.placement.location, streamBytes, mapId)) else None

  override def getPartitionLengths(): Array[Long] = streamBytes

  private def writeAll(records: Iterator[Product2[K, V]], sink: RecordSink): Unit = {
    val partitioner = dependency.partitioner
    while (records.hasNext) {
      val record = records.next()
      val key = record._1
      val value = record._2
      val partition = partitioner.getPartition(key)
      checksums.update(partition, key, value)
      sink.write(partition, key, value)
    }
  }

  /** Holds on to the user's objects in just the cases in which stock Spark does, since jobs may reuse them. */
  private def newSink(writer: RecordWriter, memory: WriterMemory): RecordSink = {
    val serializer = dependency.serializer
    val relocatable = serializer.supportsRelocationOfSerializedObjects
    val sink = RowFormat.of(serializer) match {
      case Some(format) if handle.order.nonEmpty => new KeyedRowSink(writer, format, handle.order.get)
      case Some(format) => new RowSink(writer, format)
      case None if relocatable => new RelocatableSink(writer, serializer)
      case None => new StreamSink(writer, serializer, partitions)
    }
    if (dependency.mapSideCombine) {
      new SortingSink(sink, dependency.aggregator.map(SortingSink.untyped), memory, context)
    } else if (!relocatable && partitions > SparkEnv.get.conf.get(SHUFFLE_SORT_BYPASS_MERGE_THRESHOLD)) {
      new SortingSink(sink, None, memory, context)
    } else {
      sink
    }
  }

  private def newBatchWriter(): BatchWriter = {
    val listener = new WriteListener {
      override def batchWritten(records: Int, storedBytes: Int): Unit = {
        metrics.incRecordsWritten(records.toLong)
        metrics.incBytesWritten(storedBytes.toLong)
      }

      override def pushed(nanos: Long): Unit = metrics.incWriteTime(nanos)
    }
    val placement = handle.placement
    val attempt = new Attempt(mapId, context.partitionId(), partitions)
    val compress = placement.settings.compress
    new BatchWriter(Transport.shared(), placement.shuffle, handle.patience(context), attempt, compress, listener)
  }
}
