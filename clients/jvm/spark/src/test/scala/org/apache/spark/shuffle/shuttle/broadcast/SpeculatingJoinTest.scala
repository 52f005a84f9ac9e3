package org.apache.spark.shuffle.shuttle.broadcast

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.TaskContext
import org.apache.spark.deploy.TwoHostCluster
import org.apache.spark.shuffle.shuttle.{Sessions, TaskLog}
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.sql.Row
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

@Tag("slow")
class SpeculatingJoinTest {
  private val worker = new TestWorker
  private val cluster = new TwoHostCluster

  @AfterEach def stop(): Unit = {
    cluster.close()
    worker.close()
  }

  @Test def losersOnBothSidesLeaveNoTrace(): Unit =
    Sessions.run(Sessions.shuttle(worker) ++ Sessions.speculating(cluster) :+ (Threshold -> "64k")) { spark =>
      Poll.until("both executors run", () => spark.sparkContext.getExecutorIds().size == 2)
      spark.udf.register("stalls_at", SpeculatingJoinTest.stallsOnce _)
      val log = new TaskLog(spark)
      val frame = spark.sql(
        "SELECT count(*), sum(v) FROM (SELECT id k FROM range(0, 900000, 1, 2) WHERE stalls_at(id, 899999) >= 0) " +
          "JOIN (SELECT id k, stalls_at(id, 299999) v FROM range(0, 300000, 1, 2)) USING (k)"
      )
      assertEquals(Row(300000L, 299999L * 150000), frame.collect().head)
      assertEquals(Seq("broadcast"), kinds(frame))
      assertTrue(log.tasks.count(task => task.taskInfo.speculative && task.taskInfo.successful) >= 2)
    }
}

object SpeculatingJoinTest {
  private def stallsOnce(id: Long, at: Long): Long = {
    val task = TaskContext.get()
    if (id == at && task.attemptNumber() == 0) {
      Poll.until("the attempt is killed", () => task.isInterrupted())
      task.killTaskIfInterrupted()
    }
    id
  }
}
