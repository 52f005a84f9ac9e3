package org.apache.spark.shuffle.shuttle

import java.util.concurrent.TimeUnit

import scala.collection.mutable
import scala.util.control.NonFatal

import io.shuttle.DataLostException
import io.shuttle.read.{Ledger, ReadListener, RecordReader}
import io.shuttle.transport.Transport
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.shuffle.{FetchFailedException, ShuffleReadMetricsReporter}
import org.apache.spark.storage.ShuffleBlockId

/** A RecordReader in Spark's terms: Spark's winners go in, and its metrics and fetch failures come out. */
private[shuttle] final class TaskInput(
    handle: ShuttleHandle[_, _, _],
    maps: Range,
    partitions: Range,
    context: TaskContext,
    metrics: ShuffleReadMetricsReporter
) extends ReadListener {
  private val mapIndexByAttempt = mutable.LongMap.empty[Int]
  private var unreportedWaitNanos = 0L
  private var unreportedRecords = 0
  private var recordsLeft = 0

  private val reader = reportingLoss {
    new RecordReader(Transport.shared(), handle.placement.shuffle, handle.patience(context), expectedStreams(), this)
  }

  context.addTaskCompletionListener[Unit] { _ =>
    reader.close()
    reportRecords()
    context.taskMetrics().mergeShuffleReadMetrics()
  }

  def hasRecord: Boolean = recordsLeft > 0 || reader.hasNext

  /** Counts off one record, and returns whether it is the first of a new group, which has then replaced the last. */
  def advance(): Boolean = {
    val startsGroup = recordsLeft == 0
    if (startsGroup) {
      nextGroup()
    }
    recordsLeft -= 1
    startsGroup
  }

  def endsGroup: Boolean = recordsLeft == 0

  def groupBytes: Array[Byte] = reader.bytes

  def groupLength: Int = reader.length

  private def nextGroup(): Unit = {
    if (!reader.hasNext) {
      throw new NoSuchElementException("The shuffle has no more records")
    }
    reportRecords()
    recordsLeft = reportingLoss(reader.next())
    unreportedRecords = recordsLeft
  }

  /** Only those that the task has taken, which matters under a LIMIT. */
  private def reportRecords(): Unit = {
    metrics.incRecordsRead((unreportedRecords - recordsLeft).toLong)
    unreportedRecords = recordsLeft
  }

  override def batchRead(storedBytes: Int, endsStream: Boolean): Unit = {
    metrics.incRemoteBytesRead(storedBytes.toLong)
    if (endsStream) {
      metrics.incRemoteBlocksFetched(1)
    }
  }

  /** Spark counts whole milliseconds, and most waits are shorter. */
  override def waited(nanos: Long): Unit = {
    unreportedWaitNanos += nanos
    val millis = TimeUnit.NANOSECONDS.toMillis(unreportedWaitNanos)
    metrics.incFetchWaitTime(millis)
    unreportedWaitNanos -= TimeUnit.MILLISECONDS.toNanos(millis)
  }

  /** One snapshot of the winners. The tracker leaves out the blocks of size 0, which are the streams never begun. */
  private def expectedStreams(): Ledger = {
    val ledger = new Ledger
    val locations = SparkEnv.get.mapOutputTracker
      .getMapSizesByExecutorId(handle.shuffleId, maps.start, maps.end, partitions.start, partitions.end)
    for ((_, blocks) <- locations; (blockId, _, mapIndex) <- blocks) {
      val block = blockId.asInstanceOf[ShuffleBlockId]
      ledger.expect(block.reduceId, block.mapId, mapIndex)
      mapIndexByAttempt(block.mapId) = mapIndex
    }
    ledger
  }

  private def reportingLoss[T](read: => T): T =
    try read
    catch { case lost: DataLostException => failFetch(lost) }

  private def failFetch(lost: DataLostException): Nothing = {
    // A cancelled task is no reason to run maps again.
    context.killTaskIfInterrupted()
    try ShuttleExecutorPlugin.reportLoss(handle.shuffleId, lost.attempt)
    catch {
      // The fetch failure alone mends this shuffle. Any others will be found by their readers.
      case NonFatal(e) => lost.addSuppressed(e)
    }
    val location = handle.placement.location
    val mapIndex = mapIndexByAttempt(lost.attempt)
    throw new FetchFailedException(location, handle.shuffleId, lost.attempt, mapIndex, lost.partition, lost)
  }
}
