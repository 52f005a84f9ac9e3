package org.apache.spark.shuffle.shuttle.broadcast

import io.shuttle.testing.TestWorker
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode
import org.apache.spark.sql.execution.shuttle.{DenseRelation, KeyRanks}
import org.apache.spark.sql.types.{BinaryType, DataType, LongType}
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

  private def isDense(join: String, key: String, condition: String = "true", codegen: Boolean = true): Boolean =
    relationOf(join, key, condition, codegen).broadcast.value.isInstanceOf[DenseRelation]

  private def relationOf(join: String, key: String, condition: String, codegen: Boolean): WorkerRelation = {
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
    collect(plan) { case node: ShuttleBroadcastExec => node.onWorkers.get }.head
  }

  @Test def everyTypeOfJoinOnUniqueAndRepeatedKeys(): Unit =
    for (join <- Seq("INNER", "LEFT", "SEMI", "ANTI"); codegen <- Seq(true, false); key <- Seq("id", "id % 3001")) {
      assertTrue(isDense(join, s"CAST(nullif(5 * ($key) - 8000, 5) AS INT)", "length(v) + p % 2 > 3", codegen))
    }

  @Test def semiAndAntiJoinsKeepOnlyTheKeys(): Unit =
    for (join <- Seq("SEMI", "ANTI"); codegen <- Seq(true, false)) {
      val relation = relationOf(join, "nullif(7 * (id % 1000), 21)", "true", codegen)
      assertEquals(KeyRanks.bytesFor(6994), relation.footprint.peakBytes)
    }

  @Test def keysAtTheEndsOfTheRange(): Unit = {
    assertTrue(isDense("INNER", s"${Long.MaxValue} - id"))
    assertTrue(isDense("INNER", s"${Long.MinValue} + id"))
    assertFalse(isDense("INNER", s"if(id < 4000, ${Long.MinValue} + id, ${Long.MaxValue} - id)"))
  }

  @Test def keysThatFillTheirRange(): Unit = assertTrue(isDense("INNER", "if(id = 7999, 3, id)"))

  @Test def sparseKeysKeepSparksRelation(): Unit = assertFalse(isDense("INNER", "id * 9999"))

  @Test def rowsPastTheLayoutAreRefused(): Unit = {
    val mode = HashedRelationBroadcastMode(Seq(BoundReference(0, LongType, nullable = true)))
    val toRow = UnsafeProjection.create(Array[DataType](LongType, BinaryType))
    def fits(rows: (Long, Int)*) = DenseLayout(10, 5, 2, Some(RowRoom(rows = 3, words = 13, maxRowBytes = 32)))
      .tryBuild(mode, rows.iterator.map { case (key, bytes) => toRow(InternalRow(key, new Array[Byte](bytes))) })
      .nonEmpty
    assertTrue(fits(10L -> 8, 14L -> 0, 14L -> 0))
    for (
      rows <- Seq(Seq(9L -> 0), Seq(15L -> 0), Seq(10L -> 9), Seq(10L -> 8, 11L -> 8, 12L -> 0), Seq.fill(4)(10L -> 0))
    ) {
      assertFalse(fits(rows: _*), rows.toString)
    }
  }
}
