package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.TaskContext
import org.apache.spark.deploy.TwoHostCluster
import org.apache.spark.shuffle.shuttle.Jobs._
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

class SpeculationTest {
  private val worker = new TestWorker

  private val cluster = new TwoHostCluster

  @AfterEach def stop(): Unit = {
    cluster.close()
    worker.close()
  }

  @Test def onlyTheWinnersOutputIsRead(): Unit = {
    Sessions.run(Sessions.shuttle(worker) ++ Sessions.speculating(cluster)) { spark =>
      val context = spark.sparkContext
      Poll.until("both executors run", () => context.getExecutorIds().size == 2)
      val log = new TaskLog(spark)
      // The first attempt of the last map pushes nearly all its records, and then stalls until it is killed.
      val input = context.parallelize(0 until 800000, 2).map { i =>
        val task = TaskContext.get()
        if (i == 799999 && task.attemptNumber() == 0) {
          Poll.until("the attempt is killed", () => task.isInterrupted())
          task.killTaskIfInterrupted()
        }
        (i, (task.partitionId(), task.attemptNumber()))
      }
      val counts = shuffled(input, 2, kryoSerializer).values.countByValue().toMap
      assertEquals(Map((0, 0) -> 400000L, (1, 1) -> 400000L), counts)
      assertTrue(log.tasks.exists(task => task.taskInfo.speculative && task.taskInfo.successful))
      assertTrue(worker.pushedBytes > log.sum(_.shuffleWriteMetrics.bytesWritten), "the loser pushed too")
    }
  }
}
