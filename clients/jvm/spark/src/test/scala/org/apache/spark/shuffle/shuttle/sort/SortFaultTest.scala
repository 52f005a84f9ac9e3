package org.apache.spark.shuffle.shuttle.sort

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.TaskContext
import org.apache.spark.deploy.TwoHostCluster
import org.apache.spark.shuffle.shuttle.{Jobs, Sessions, TaskLog}
import org.apache.spark.shuffle.shuttle.sort.MergedRows.{RawBytes, SortedBytes}
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.{col, udf}
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.ValueSource

/** Sorted runs mix the records of all attempts, and are lost with their worker. Neither may change an answer. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SortFaultTest {
  import SortFaultTest._

  private val expected = Sessions.run(Uncoalesced)(spark => digest(join(input(spark))))

  @ParameterizedTest @ValueSource(strings = Array("Nothing", "Half", "All"))
  def failedAttemptAndKilledWorker(share: String): Unit = withWorkers(Share.named(share)) { workers =>
    Sessions.run(Sessions.shuttle(workers: _*) ++ Uncoalesced) { spark =>
      val frame = join(input(spark).filter(udf(failsOnce _).apply(col("id"))))
      checkWithLoser(spark, frame, Share.named(share), workers)

      workers.head.crashAndRestart()
      val log = new TaskLog(spark)
      assertEquals(expected, digest(frame))
      assertEquals((1, 4), (log.failedAttempts, log.mapsRun))
    }
  }

  @ParameterizedTest @ValueSource(strings = Array("Nothing", "Half", "All"))
  def speculation(share: String): Unit = withWorkers(Share.named(share)) { workers =>
    val cluster = new TwoHostCluster
    try
      Sessions.run(Sessions.shuttle(workers: _*) ++ Sessions.speculating(cluster) ++ Uncoalesced) { spark =>
        Poll.until("both executors run", () => spark.sparkContext.getExecutorIds().size == 2)
        val log = new TaskLog(spark)
        val frame = join(input(spark).filter(udf(stallsOnce _).apply(col("id"))))
        checkWithLoser(spark, frame, Share.named(share), workers)
        assertTrue(log.tasks.exists(task => task.taskInfo.speculative && task.taskInfo.successful))
      }
    finally cluster.close()
  }

  private def checkWithLoser(spark: SparkSession, frame: DataFrame, share: Share, workers: Seq[TestWorker]): Unit = {
    val log = new TaskLog(spark)
    assertEquals(expected, digest(frame))
    assertEquals((2, 0), (Plans.merges(frame).size, Plans.sorts(frame)))
    share.check(Plans.metric(frame, SortedBytes), Plans.metric(frame, RawBytes))
    assertTrue(workers.map(_.pushedBytes).sum > log.sum(_.shuffleWriteMetrics.bytesWritten), "the loser pushed too")
  }

  private def withWorkers(share: Share)(test: Seq[TestWorker] => Unit): Unit = {
    val workers = share.startWorkers()
    try test(workers)
    finally workers.foreach(_.close())
  }
}

object SortFaultTest {
  private val Rows = 200000L
  private val Uncoalesced = Seq("spark.sql.adaptive.coalescePartitions.enabled" -> "false")

  private def input(spark: SparkSession): DataFrame =
    spark.range(0, Rows, 1, 2).selectExpr("id", "id * 7919 % 50000 k", "sha2(string(id), 256) s")

  private def join(input: DataFrame): DataFrame =
    input.join(input.sparkSession.range(0, 40000, 1, 2).selectExpr("id k", "id * 2 twice"), Seq("k"), "full")

  /** Runs the frame's own plan, so a second call reads the same shuffles. */
  private def digest(frame: DataFrame): (Long, Long) = Jobs.digest(frame.queryExecution.toRdd.map(_.hashCode))

  private def endsFirstAttempt(id: Long): Boolean = id == Rows - 1 && TaskContext.get().attemptNumber() == 0

  private def failsOnce(id: Long): Boolean =
    if (endsFirstAttempt(id)) throw new IllegalStateException("The first attempt fails on purpose") else true

  private def stallsOnce(id: Long): Boolean = {
    if (endsFirstAttempt(id)) {
      val task = TaskContext.get()
      Poll.until("the attempt is killed", () => task.isInterrupted())
      task.killTaskIfInterrupted()
    }
    true
  }
}
