package org.apache.spark.shuffle.shuttle.sort

import io.shuttle.read.Cursor
import org.apache.spark.SparkContext
import org.apache.spark.shuffle.shuttle.TaskRead
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** The rows of a keyed shuffle in the order of their keys. */
private[shuttle] final class MergedRows(read: TaskRead, fields: Int, metrics: Map[String, SQLMetric])
    extends KeyedRows(read, fields) {
  import MergedRows._

  private val memory = new MergeMemory(read.context)
  private val sorter = new SpillingSorter(read.context)

  override protected def openCursor(): Cursor = {
    val cursor = reader.merged(memory, sorter)
    metrics(SortedBytes).add(reader.sortedBytes)
    metrics(RawBytes).add(reader.rawBytes)
    metrics(SortedAgainBytes).add(reader.sortedAgainBytes)
    cursor
  }

  override protected def release(): Unit = {
    val peakBytes = memory.peakBytes + sorter.peakBytes
    metrics(PeakMemory).add(peakBytes)
    metrics(SpillSize).add(sorter.spilledBytes)
    read.context.taskMetrics().incPeakExecutionMemory(peakBytes)
    try super.release()
    finally sorter.close()
  }
}

private[shuttle] object MergedRows {
  final val SortedBytes = "sortedBytes"
  final val RawBytes = "rawBytes"
  final val SortedAgainBytes = "sortedAgainBytes"
  final val PeakMemory = "peakMemory"
  final val SpillSize = "spillSize"

  def newMetrics(context: SparkContext): Map[String, SQLMetric] = Map(
    SortedBytes -> SQLMetrics.createSizeMetric(context, "data that came sorted"),
    RawBytes -> SQLMetrics.createSizeMetric(context, "data that came raw"),
    SortedAgainBytes -> SQLMetrics.createSizeMetric(context, "data sorted again"),
    PeakMemory -> SQLMetrics.createSizeMetric(context, "peak memory"),
    SpillSize -> SQLMetrics.createSizeMetric(context, "spill size")
  )
}
