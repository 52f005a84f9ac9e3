package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.TestWorker
import org.apache.spark.MapOutputTrackerMaster
import org.apache.spark.shuffle.shuttle.NoiseJob.Maps
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api.{AfterEach, Test}
import org.junit.jupiter.api.Assertions.{assertEquals, assertTrue}
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.{CsvSource, ValueSource}

/** Three workers with local disks are stopped and killed under a running job. The first is the home of partition 0. */
class SurvivalTest {
  private val workers = Seq.fill(3)(new TestWorker("64MiB"))
  private val TwoReplicas = "spark.shuttle.replicas" -> "2"
  private val ShortWaits = "spark.shuttle.timeout" -> "12s"

  @AfterEach def stop(): Unit = {
    workers.foreach(_.close())
    NoiseJob.requireAllFaultsStruck()
  }

  /** The faults are set once the oracle has run. */
  private def run(job: NoiseJob, options: (String, String)*)(setFaults: => Unit): TaskLog = {
    val expected = job.expected
    setFaults
    session(options: _*) { spark =>
      val log = new TaskLog(spark)
      assertEquals(expected, job.digests(spark).collect().toList)
      log.tasks
      log
    }
  }

  private def session[T](options: (String, String)*)(test: SparkSession => T): T =
    Sessions.run(Sessions.shuttle(workers: _*) ++ NoiseJob.Options ++ options)(test)

  @ParameterizedTest @ValueSource(booleans = Array(false, true))
  def rollingRestartRerunsNoMap(sorted: Boolean): Unit = {
    val log = run(NoiseJob(48, sorted))(SurvivalTest.restartInTurn(workers))

    assertEquals((0, Maps), (log.failures, log.mapsRun))
  }

  @ParameterizedTest @CsvSource(Array("false, false", "false, true", "true, true"))
  def killWithTwoReplicasRerunsNoMap(sorted: Boolean, midRead: Boolean): Unit = {
    val log = run(NoiseJob(48, sorted), TwoReplicas, ShortWaits) {
      if (midRead) NoiseJob.inRead(0)(workers.head.kill()) else NoiseJob.inMap(2)(workers.head.kill())
    }

    assertEquals((0, Maps), (log.failedAttempts, log.mapsRun))
    assertTrue(sorted || log.failures == 0, "only a sorted read may have to start again")
  }

  @Test def killWithOneReplicaCostsOneRerun(): Unit = {
    val log = run(NoiseJob(48, sorted = false), ShortWaits)(NoiseJob.inRead(0)(workers.head.kill()))

    assertEquals((1, 2 * Maps), (log.failedAttempts, log.mapsRun))
  }

  @Test def driversCheckCountsReplicas(): Unit = session(TwoReplicas, ShortWaits) { spark =>
    val tracker = spark.sparkContext.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    val shuffles = Seq.fill(2)(NoiseJob(6, sorted = false).digests(spark))
    shuffles.foreach(_.count())
    workers.head.kill()

    val attempt = tracker.shuffleStatuses(0).mapStatuses.head.mapId
    ShuttleExecutorPlugin.report(Loss(stageId = 1, stageAttempt = 0, shuffleId = 0, attempt, map = 0, partition = 0))
    val log = new TaskLog(spark)
    shuffles.foreach(_.count())
    assertEquals((0, Maps), (log.failures, log.mapsRun), "only the shuffle that was reported is run again")
  }

  @Test def hugePartitionSpreads(): Unit = {
    val log = run(NoiseJob(96, sorted = true, partitions = 1))(())

    val pushed = workers.map(_.pushedBytes)
    assertTrue(pushed.min > pushed.sum / 6, pushed.toString)
    assertEquals((0, Maps), (log.failures, log.mapsRun))
  }
}

object SurvivalTest {

  /** Restarts each of three workers while the maps run, and again in the middle of a read. */
  def restartInTurn(workers: Seq[TestWorker]): Unit =
    for ((worker, index) <- workers.zipWithIndex) {
      def restart(): Unit = {
        worker.drain()
        worker.start()
      }
      NoiseJob.inMap(index + 1)(restart())
      NoiseJob.inRead(index)(restart())
    }
}
