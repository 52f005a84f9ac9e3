package org.apache.spark.shuffle.shuttle

import java.util.concurrent.TimeUnit

import scala.collection.mutable
import scala.util.control.NonFatal

import io.shuttle.{DataLostException, Shuffle, ShuttleException}
import io.shuttle.read.{Ledger, ReadListener}
import io.shuttle.transport.{Patience, Transport}
import org.apache.spark.{MapOutputTrackerMaster, SparkEnv, TaskContext}
import org.apache.spark.shuffle.{MetadataFetchFailedException, ShuffleReadMetricsReporter}
import org.apache.spark.storage.ShuffleBlockId

/** One read of a shuffle in Spark's terms: Spark's winners go in, and its metrics and fetch failures come out. */
private[shuttle] final class TaskRead(
    handle: ShuttleHandle[_, _, _],
    maps: Range,
    partitions: Range,
    val context: TaskContext,
    metrics: ShuffleReadMetricsReporter
) extends ReadListener {
  private val mapIndexByAttempt = mutable.LongMap.empty[Int]
  private var unreportedWaitNanos = 0L

  /** Makes a reader of either kind. */
  def open[T](newReader: (Transport, Shuffle, Patience, Ledger, ReadListener) => T): T = reportingLoss {
    val transport = HadoopStorage.transport(SparkEnv.get.conf)
    newReader(transport, handle.placement.shuffle, handle.patience(context), expectedStreams(), this)
  }

  /** Runs `close` once: when the result is run, or else when the task ends. */
  def onCompletion(close: () => Unit): Completion = {
    val completion = new Completion(close)
    context.addTaskCompletionListener(completion)
    completion
  }

  /** Only those that the task has taken, which matters under a LIMIT. */
  def recordsRead(count: Int): Unit = metrics.incRecordsRead(count.toLong)

  override def pieceRead(storedBytes: Int, endsStream: Boolean): Unit = {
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
    if (handle.dependency.partitioner.numPartitions == 1) {
      // LIMIT and OFFSET gather sorted partitions this way, and on one machine stock Spark keeps their order.
      ledger.deliverInMapOrder()
    }
    val locations = SparkEnv.get.mapOutputTracker
      .getMapSizesByExecutorId(handle.shuffleId, maps.start, maps.end, partitions.start, partitions.end)
    for ((_, blocks) <- locations; (blockId, _, mapIndex) <- blocks) {
      val block = blockId.asInstanceOf[ShuffleBlockId]
      ledger.expect(block.reduceId, block.mapId, mapIndex)
      mapIndexByAttempt(block.mapId) = mapIndex
    }
    if (mapIndexByAttempt.isEmpty) {
      requireRegistered()
    }
    ledger
  }

  /** The driver's tracker, which tasks ask in local mode, says of a shuffle that was removed that it is empty. */
  private def requireRegistered(): Unit = SparkEnv.get.mapOutputTracker match {
    case tracker: MapOutputTrackerMaster if !tracker.containsShuffle(handle.shuffleId) =>
      throw new ShuttleException(s"Spark has removed shuffle ${handle.shuffleId}, which this task still needs")
    case _ =>
  }

  def reportingLoss[T](read: => T): T =
    try read
    catch {
      case lost: DataLostException => failFetch(lost)
      case forgotten: MetadataFetchFailedException => failFetch(Loss.Unknown, Loss.Unknown, partitions.start, forgotten)
    }

  def failFetch(lost: DataLostException): Nothing =
    failFetch(lost.attempt, mapIndexByAttempt(lost.attempt), lost.partition, lost)

  private def failFetch(attempt: Long, map: Int, partition: Int, cause: Exception): Nothing = {
    // A cancelled task is no reason to run maps again.
    context.killTaskIfInterrupted()
    val loss = Loss(context.stageId(), context.stageAttemptNumber(), handle.shuffleId, attempt, map, partition)
    val named =
      try ShuttleExecutorPlugin.report(loss)
      catch {
        // The fetch failure alone mends this shuffle. Any others will be found by their readers.
        case NonFatal(e) =>
          cause.addSuppressed(e)
          loss
      }
    throw named.toFetchFailure(cause)
  }
}
