package org.apache.spark.shuffle.shuttle

import org.apache.spark.{Aggregator, TaskContext}
import org.apache.spark.util.collection._

/**
 * Holds records as objects, combining them if there is an aggregator, and passes them on partition by partition. Where
 * stock Spark would spill to disk, this passes them on early. A key may then reach its reducer more than once from one
 * map, and the reducer combines those as it does the ones from different maps.
 */
private[shuttle] final class SortingSink(
    next: RecordSink,
    aggregator: Option[Aggregator[Any, Any, Any]],
    memory: WriterMemory,
    context: TaskContext
) extends Spillable[Unit](context.taskMemoryManager())
    with RecordSink {
  private val taskThread = Thread.currentThread()
  private var combined = new PartitionedAppendOnlyMap[Any, Any]
  private var buffered = new PartitionedPairBuffer[Any, Any]
  private var peakBytes = 0L

  // While set, a request for memory comes from this sink's own work, and must not start a spill inside it.
  private var busy = false

  // One function for all records, which reads the value from a field, saves a closure for each record.
  private var incoming: Any = _
  private val combine: (Boolean, Any) => Any = (hadValue, old) =>
    if (hadValue) aggregator.get.mergeValue(old, incoming) else aggregator.get.createCombiner(incoming)

  override def write(partition: Int, key: Any, value: Any): Unit = {
    busy = true
    val bytes = if (aggregator.isDefined) {
      incoming = value
      combined.changeValue((partition, key), combine)
      combined.estimateSize()
    } else {
      buffered.insert(partition, key, value)
      buffered.estimateSize()
    }
    peakBytes = math.max(peakBytes, bytes)
    addElementsRead()
    maybeSpill((), bytes)
    busy = false
  }

  override protected def spill(unused: Unit): Unit = passOn()

  override protected def forceSpill(): Boolean = {
    val safe = (Thread.currentThread() eq taskThread) && !busy
    if (safe) {
      busy = true
      memory.whileSpilling(passOn())
      busy = false
    }
    safe
  }

  override def finish(): Unit = {
    busy = true
    passOn()
    next.finish()
  }

  override def close(): Unit = {
    releaseMemory()
    context.taskMetrics().incPeakExecutionMemory(peakBytes)
    next.close()
  }

  private def passOn(): Unit = {
    val records = (if (aggregator.isDefined) combined else buffered).partitionedDestructiveSortedIterator(None)
    combined = new PartitionedAppendOnlyMap
    buffered = new PartitionedPairBuffer
    var current = -1
    for (((partition, key), value) <- records) {
      if (partition != current && current >= 0) {
        next.leave(current)
      }
      current = partition
      next.write(partition, key, value)
    }
    if (current >= 0) {
      next.leave(current)
    }
  }
}

private[shuttle] object SortingSink {
  def untyped(aggregator: Aggregator[_, _, _]): Aggregator[Any, Any, Any] =
    aggregator.asInstanceOf[Aggregator[Any, Any, Any]]
}
