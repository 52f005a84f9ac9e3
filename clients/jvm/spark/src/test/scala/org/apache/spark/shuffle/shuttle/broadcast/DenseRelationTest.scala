package org.apache.spark.shuffle.shuttle.broadcast

import io.shuttle.testing.TestWorker
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.shuttle.DenseRelation
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Joins on a dense relation give what Spark's own broadcast gives, and only suitable sides get one. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DenseRelationTest extends AdaptiveSparkPlanHelper {
  private val worker = new TestWorker
  private val spark = Sessions.start(Sessions.shuttle(worker) ++ SmallExecutor)

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  private def isDense(join: String, key: String, condition: String = "true", codegen: Boolean = true): Boolean = {
    val sql = s"""SELECT /*+ BROADCAST(b) */ *
      |FROM (SELECT nullif(id, 7) p FROM range(-9000, 9000, 3, 2) UNION ALL VALUES (${Long.MaxValue}), (${Long.MinValue}))
      |$join JOIN (SELECT $key k, repeat('v', id % 20) v FROM range(0, 8000, 1, 2)) b ON p = k AND $condition
      |""".stripMargin
    def run(shuttle: Boolean) = {
      spark.conf.set("spark.shuttle.broadcast.enabled", shuttle)
      spark.conf.set("spark.sql.codegen.wholeStage", codegen)
      spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "1k")
      val frame = spark.sql(sql)
      (frame.collect().map(_.toString).sorted.toSeq, frame.queryExecution.executedPlan)
    }
    val (rows, plan) = run(shuttle = true)
    assertEquals(run(shuttle = false)._1, rows, sql)
    val relation = collect(plan) { case node: ShuttleBroadcastExec => node.onWorkers.get }.head
    relation.broadcast.value.isInstanceOf[DenseRelation]
  }

  @Test def everyTypeOfJoin(): Unit =
    for (join <- Seq("INNER", "LEFT", "SEMI", "ANTI"); codegen <- Seq(true, false)) {
      assertTrue(isDense(join, "CAST(nullif(2 * id - 8000, 4) AS INT)", "length(v) + p % 2 > 3", codegen))
    }

  @Test def keysAtTheEndsOfTheRange(): Unit = {
    assertTrue(isDense("INNER", s"${Long.MaxValue} - id"))
    assertTrue(isDense("INNER", s"${Long.MinValue} + id"))
    assertFalse(isDense("INNER", s"if(id < 4000, ${Long.MinValue} + id, ${Long.MaxValue} - id)"))
  }

  @Test def sparseOrRepeatedKeysKeepSparksRelation(): Unit = {
    assertFalse(isDense("INNER", "id * 999999"))
    assertFalse(isDense("INNER", "if(id = 7999, 3, id)"))
    assertFalse(isDense("INNER", "if(id = 5000, 3, id)"))
  }
}
