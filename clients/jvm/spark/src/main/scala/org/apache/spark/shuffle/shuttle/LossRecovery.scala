package org.apache.spark.shuffle.shuttle

import java.io.IOException
import java.time.Duration

import scala.collection.mutable

import io.shuttle.{DataLostException, Shuffle}
import io.shuttle.read.{Ledger, Locator}
import io.shuttle.transport.Patience
import org.apache.spark.{MapOutputTrackerMaster, ShuffleDependency, SparkContext}
import org.apache.spark.internal.Logging
import org.apache.spark.rdd.DeterministicLevel
import org.apache.spark.scheduler.MapStatus

/**
 * Has Spark forget all the shuffles that a failed worker took with it, at once.
 *
 * Spark learns of one lost shuffle from each failed attempt of a stage, and gives up at the fourth. So before a task
 * reports its fetch failure, the driver checks every live shuffle. The check is a sample: what it misses costs one more
 * attempt, and never a wrong answer, since every reader still proves its own input. It searches as a reader does,
 * so a replica or a file on shared storage counts.
 */
private[shuttle] final class LossRecovery(context: SparkContext, registry: ShuffleRegistry) extends Logging {
  // The task waits for this check. A worker gets a quarter of the time, which covers a sort or a quick restart.
  private val MaxTimeout = Duration.ofSeconds(60)

  private val tracker = context.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]

  /** Many tasks report one loss, some of them after it has been mended. Only an output still in use matters. */
  def handle(shuffleId: Int, lostAttempt: Long): Unit =
    if (isRegistered(shuffleId, lostAttempt)) {
      val lost = registry.live.filter { case (dependency, _) => mayForget(dependency) }.flatMap {
        case (_, placement) if placement.shuffleId == shuffleId => Some((placement, lostAttempt))
        case (dependency, placement) =>
          findLostAttempt(placement, dependency.partitioner.numPartitions).map((placement, _))
      }
      for ((placement, attempt) <- lost if isRegistered(placement.shuffleId, attempt)) {
        forget(placement)
      }
    }

  /**
   * An indeterminate stage's second run differs from its first, so whatever read the first must be rolled back. A
   * barrier stage must run again whole. Spark does both for the shuffle that a fetch failure names, so they are left to
   * that path.
   */
  private def mayForget(dependency: ShuffleDependency[_, _, _]): Boolean =
    tracker.getNumAvailableOutputs(dependency.shuffleId) > 0 &&
      dependency.rdd.outputDeterministicLevel != DeterministicLevel.INDETERMINATE &&
      !dependency.rdd.isBarrier()

  /**
   * Goes through the scheduler's queue, as the loss of the shuffle's own host. It then comes before the task's failure,
   * and cannot race with the scheduler, which takes a finished stage's outputs to stay while it reads their sizes.
   */
  private def forget(placement: Placement): Unit = {
    logWarning(s"Shuttle has lost data of shuffle ${placement.shuffleId}. Spark will run its maps again if need be.")
    val location = placement.location
    context.dagScheduler.workerRemoved(location.executorId, location.host, "Shuttle has lost shuffle data")
  }

  private def findLostAttempt(placement: Placement, partitions: Int): Option[Long] = {
    val shuffle = placement.shuffle
    val patience = new Patience(Ordering[Duration].min(placement.settings.timeout, MaxTimeout))
    try {
      sample(shuffle, outputs(placement.shuffleId), partitions).foreach { ledger =>
        val locator = new Locator(HadoopStorage.transport(context.conf), shuffle, patience, ledger)
        try locator.locate()
        finally locator.close()
      }
      None
    } catch {
      case lost: DataLostException => Some(lost.attempt)
      case e: IOException =>
        logWarning(s"Could not check shuffle ${placement.shuffleId}, so its readers will: ${e.getMessage}")
        None
    }
  }

  /**
   * For each output, the stream that it ended last at each home. A crash takes what a worker has not spilled yet, which
   * is what came last. There is one ledger for each partition, so that nothing between them is listed.
   */
  private def sample(shuffle: Shuffle, outputs: Array[MapStatus], partitions: Int): Iterable[Ledger] = {
    val ledgers = mutable.Map.empty[Int, Ledger]
    val homes = shuffle.workerCount
    for {
      (output, map) <- outputs.zipWithIndex if output != null
      last <- math.max(0, partitions - homes) until partitions
      partition <- (last to 0 by -homes).find(output.getSizeForBlock(_) > 0)
    } ledgers.getOrElseUpdate(partition, new Ledger).expect(partition, output.mapId, map)
    ledgers.values
  }

  private def isRegistered(shuffleId: Int, attempt: Long): Boolean =
    outputs(shuffleId).exists(output => output != null && output.mapId == attempt)

  /** By map index, with null where a map has no output. */
  private def outputs(shuffleId: Int): Array[MapStatus] =
    tracker.shuffleStatuses.get(shuffleId).fold(Array.empty[MapStatus])(_.withMapStatuses(_.clone()))
}
