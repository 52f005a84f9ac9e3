package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.{Partition, ShuffleDependency, SparkContext, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.{ShuttleHandle, TaskRead}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLShuffleReadMetricsReporter}

/** Has the partitions that Spark's own read of the exchange would have, with the rows of each in order. */
private[shuttle] final class MergingReadRDD(
    @transient private val owner: SparkContext,
    dependency: ShuffleDependency[_, _, _],
    @transient private val specs: Seq[ShufflePartitionSpec],
    fields: Int,
    exchangeMetrics: Map[String, SQLMetric],
    mergeMetrics: Map[String, SQLMetric],
    current: CurrentRead
) extends RDD[InternalRow](owner, Seq(dependency)) {

  override protected def getPartitions: Array[Partition] =
    specs.zipWithIndex.map { case (spec, index) => Slice(index, spec) }.toArray

  override def compute(partition: Partition, context: TaskContext): Iterator[InternalRow] = {
    val slice = partition.asInstanceOf[Slice]
    val handle = dependency.shuffleHandle.asInstanceOf[ShuttleHandle[_, _, _]]
    val metrics =
      new SQLShuffleReadMetricsReporter(context.taskMetrics().createTempShuffleReadMetrics(), exchangeMetrics)
    val rows =
      new MergedRows(new TaskRead(handle, slice.maps, slice.partitions, context, metrics), fields, mergeMetrics)
    current.set(rows)
    rows
  }
}

/** What one task reads of a shuffle. */
private final case class Slice(index: Int, maps: Range, partitions: Range) extends Partition

private object Slice {
  private val AllMaps = 0 until Int.MaxValue

  def apply(index: Int, spec: ShufflePartitionSpec): Slice = spec match {
    case CoalescedPartitionSpec(first, end, _) =>
      Slice(index, AllMaps, first until end)
    case PartialReducerPartitionSpec(partition, firstMap, endMap, _) =>
      Slice(index, firstMap until endMap, partition until partition + 1)
    case PartialMapperPartitionSpec(map, first, end) =>
      Slice(index, map until map + 1, first until end)
    case CoalescedMapperPartitionSpec(firstMap, endMap, partitions) =>
      Slice(index, firstMap until endMap, 0 until partitions)
  }
}
