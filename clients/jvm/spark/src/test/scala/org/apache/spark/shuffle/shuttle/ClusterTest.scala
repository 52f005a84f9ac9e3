package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Executors in JVMs of their own. They are slow to start, so each test takes one cluster through several steps. */
class ClusterTest {
  private val worker = new TestWorker

  @AfterEach def stop(): Unit = worker.close()

  private def executors(spark: SparkSession): Set[String] = spark.sparkContext.getExecutorIds().toSet

  @Test def queryThenCrashedWorkerThenLostExecutors(): Unit = {
    val query = sql.toMap.apply("aggregate")
    val (expectedRows, expected) = Sessions.onStock(spark => (query(spark), digest(LostDataTest.sixShuffles(spark))))
    Sessions.run(Sessions.shuttle(worker) ++ Sessions.cluster) { spark =>
      Poll.until("both executors run", () => executors(spark).size == 2)
      assertEquals(expectedRows, query(spark))
      assertTrue(worker.fetchedBytes > 0)

      val output = LostDataTest.sixShuffles(spark)
      assertEquals(expected, digest(output))

      worker.crashAndRestart()
      val afterCrash = new TaskLog(spark)
      assertEquals(expected, digest(output))
      assertEquals((1, 6 * 4), (afterCrash.failedAttempts, afterCrash.mapsRun))

      val writers = executors(spark)
      val processes = spark.sparkContext.parallelize(1 to 20, 20).map(_ => ProcessHandle.current().pid()).collect()
      processes.distinct.foreach(ProcessHandle.of(_).ifPresent(_.destroyForcibly()))
      Poll.until("an executor is lost", () => !writers.subsetOf(executors(spark)))
      val afterLoss = new TaskLog(spark)
      assertEquals(expected, digest(output))
      assertEquals((0, 0), (afterLoss.failedAttempts, afterLoss.mapsRun))
    }
  }

  @Test def dynamicAllocationLetsEveryExecutorGo(): Unit = {
    val expected = Sessions.onStock(spark => digest(shuffled(pairs(spark), 3, javaSerializer)))
    val allocation = Seq(
      "spark.dynamicAllocation.enabled" -> "true",
      "spark.dynamicAllocation.maxExecutors" -> "1",
      "spark.dynamicAllocation.executorIdleTimeout" -> "1s"
    )
    Sessions.run(Sessions.shuttle(worker) ++ Sessions.cluster ++ allocation) { spark =>
      val output = shuffled(pairs(spark), 3, javaSerializer)
      output.count()
      Poll.until("the executor is let go", () => executors(spark).isEmpty)
      val log = new TaskLog(spark)
      assertEquals(expected, digest(output))
      assertEquals(0, log.mapsRun)
      assertEquals(2 * worker.pushedBytes, worker.fetchedBytes)
    }
  }
}
