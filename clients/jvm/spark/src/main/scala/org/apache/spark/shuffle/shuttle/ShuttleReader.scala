package org.apache.spark.shuffle.shuttle

import org.apache.spark.{InterruptibleIterator, TaskContext}
import org.apache.spark.shuffle.{ShuffleReadMetricsReporter, ShuffleReader}
import org.apache.spark.shuffle.shuttle.sort.KeyedRows
import org.apache.spark.util.collection.ExternalSorter

/** Reads what some maps wrote to some partitions, and combines and sorts it as the dependency asks. */
private[shuttle] final class ShuttleReader[K, C](
    handle: ShuttleHandle[K, Any, C],
    maps: Range,
    partitions: Range,
    context: TaskContext,
    metrics: ShuffleReadMetricsReporter
) extends ShuffleReader[K, C] {
  private val dependency = handle.dependency

  override def read(): Iterator[Product2[K, C]] = {
    val taskRead = new TaskRead(handle, maps, partitions, context, metrics)
    val records = RowFormat.of(dependency.serializer) match {
      case Some(format) if handle.order.nonEmpty => new KeyedRows(taskRead, format.fields).asPairs
      case Some(format) => new RowIterator(new TaskInput(taskRead), format, context)
      case None => new DeserializingIterator(new TaskInput(taskRead), dependency.serializer, context)
    }
    if (dependency.aggregator.isEmpty && dependency.keyOrdering.isEmpty) {
      records.asInstanceOf[Iterator[Product2[K, C]]]
    } else {
      new InterruptibleIterator(context, sort(combine(records)))
    }
  }

  private def combine(records: Iterator[Product2[Any, Any]]): Iterator[Product2[K, C]] = dependency.aggregator match {
    case Some(aggregator) if dependency.mapSideCombine =>
      aggregator.combineCombinersByKey(records.asInstanceOf[Iterator[Product2[K, C]]], context)
    case Some(aggregator) =>
      aggregator.combineValuesByKey(records.asInstanceOf[Iterator[Product2[K, Any]]], context)
    case None =>
      records.asInstanceOf[Iterator[Product2[K, C]]]
  }

  private def sort(records: Iterator[Product2[K, C]]): Iterator[Product2[K, C]] =
    if (dependency.keyOrdering.isEmpty) {
      records
    } else {
      new ExternalSorter[K, C, C](context, ordering = dependency.keyOrdering, serializer = dependency.serializer)
        .insertAllAndUpdateMetrics(records)
    }
}
