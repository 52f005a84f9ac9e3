package org.apache.spark.shuffle.shuttle.sort

import java.nio.file.Path

import io.shuttle.testing.TestWorker
import io.shuttle.transport.Transport
import org.apache.spark.TaskContext
import org.apache.spark.shuffle.shuttle.{Sessions, TaskLog}
import org.apache.spark.shuffle.shuttle.sort.MergedRows._
import org.apache.spark.sql.{DataFrame, SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.functions.{col, session_window}
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** Edges of the merging read, with half of the data sorted by workers and about 10 MB of memory for each task. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MergingReadTest {
  private val workers = Seq(new TestWorker, TestWorker.withoutSorting())

  private val spark = Sessions.start(
    Sessions.shuttle(workers: _*) ++ Seq(
      "spark.sql.extensions" -> classOf[UsersExtension].getName,
      "spark.sql.adaptive.enabled" -> "false",
      "spark.memory.fraction" -> "0.007",
      "spark.buffer.pageSize" -> "1m"
    )
  )

  @AfterAll def stop(): Unit = {
    spark.stop()
    workers.foreach(_.close())
  }

  private def session(options: (String, String)*): SparkSession = {
    val fresh = spark.newSession()
    options.foreach { case (key, value) => fresh.conf.set(key, value) }
    fresh
  }

  /** All partitions are coalesced into one, whose ids must be in the order that the keys give them. */
  private def mergeInOneTask(partitions: Int, rows: Int, key: String): DataFrame = {
    val frame = session(
      "spark.sql.adaptive.enabled" -> "true",
      "spark.sql.adaptive.coalescePartitions.parallelismFirst" -> "false",
      "spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "1g",
      "spark.sql.shuffle.partitions" -> partitions.toString
    ).sql(s"SELECT id, $key k FROM (SELECT id * 7919 % $rows id FROM range(0, $rows, 1, 2)) DISTRIBUTE BY id SORT BY k")
    val inOrder = frame.queryExecution.toRdd.mapPartitions { part =>
      Iterator(part.foldLeft(0L)((count, row) => if (row.getLong(0) == count) count + 1 else Long.MinValue))
    }
    assertEquals(List(rows.toLong), inOrder.collect().toList)
    assertEquals((1, 0), (Plans.merges(frame).size, Plans.sorts(frame)))
    frame
  }

  @Test def rawRowsSpillWithShortAndLongKeys(): Unit = {
    val frame = mergeInOneTask(2, 800000, "if(id < 400000, id, id * 1000000000000)")
    Share.Half.check(Plans.metric(frame, SortedBytes), Plans.metric(frame, RawBytes))
    assertTrue(Plans.metric(frame, SpillSize) > 0)
  }

  @Test def thousandsOfRunsInLittleMemory(): Unit = {
    val frame = mergeInOneTask(6000, 200000, "lpad(string(id), 200, '0')")
    val (sorted, again) = (Plans.metric(frame, SortedBytes), Plans.metric(frame, SortedAgainBytes))
    assertTrue(again > 0 && again < sorted && sorted - again < 5000000, s"$again of $sorted bytes sorted again")
  }

  @Test def megabyteKeysAndRowsLargerThanAFrame(): Unit = {
    val length = "element_at(array(300000, 1000000, 2200000), int(id / 4) + 1)"
    val frame = mergeInOneTask(2, 12, s"concat(int(id / 4), lpad(string(id), $length, '0'))")
    assertTrue(Plans.metric(frame, SortedBytes) > 0 && Plans.metric(frame, RawBytes) > 20000000)
  }

  @Test def equalAndEmptyKeysByTheMillion(): Unit = {
    val frame = spark.sql("SELECT id, repeat('x', int(id % 2)) k FROM range(2000000) DISTRIBUTE BY k SORT BY k")
    val lengths = frame.queryExecution.toRdd.map(_.getUTF8String(1).numBytes)
    assertEquals(Map(0 -> 1000000L, 1 -> 1000000L), lengths.countByValue().toMap)
    assertEquals((1, 0), (Plans.merges(frame).size, Plans.sorts(frame)))
  }

  @Test def hasNextLeavesTheLastRowAlone(): Unit = {
    val frame = spark.sql("SELECT id, md5(string(id)) s FROM range(40000) DISTRIBUTE BY id SORT BY s")
    val changed = frame.queryExecution.toRdd.mapPartitions { rows =>
      rows.map { row =>
        val copy = row.copy()
        rows.hasNext
        row != copy
      }
    }
    assertEquals(Map(false -> 40000L), changed.countByValue().toMap)
    assertEquals(1, Plans.merges(frame).size)
  }

  @Test def metricsCountWhatWasRead(): Unit = {
    val log = new TaskLog(spark)
    val fetchedBefore = workers.map(_.fetchedBytes).sum
    val frame = spark.sql("SELECT id + 256 k FROM range(0, 50000, 1, 2) DISTRIBUTE BY k SORT BY k")
    frame.collect()
    // Two lengths, a key of three bytes, and a row that packs into three.
    assertEquals(50000L * (2 + 3 + 3), Plans.metric(frame, SortedBytes) + Plans.metric(frame, RawBytes))
    assertEquals(50000L, log.sum(_.shuffleReadMetrics.recordsRead))
    assertEquals(2L * 8, log.sum(_.shuffleReadMetrics.remoteBlocksFetched))
    assertEquals(workers.map(_.fetchedBytes).sum - fetchedBefore, log.sum(_.shuffleReadMetrics.remoteBytesRead))
    assertEquals(50000L * 16, Exchanges.readBy(Plans.merges(frame).head.child).get.metrics("dataSize").value)
  }

  @Test def joinThatStopsEarlyFreesItsReadsBeforeTheTaskEnds(): Unit = {
    val frame = spark.sql("SELECT /*+ COALESCE(1) */ * FROM range(0, 400000, 1, 2) JOIN range(0, 100, 1, 2) USING (id)")
    val held = frame.queryExecution.toRdd.mapPartitions { rows =>
      val count = rows.size
      Iterator(
        (
          count,
          Transport.shared().buffers().lent(),
          TaskContext.get().taskMemoryManager().getMemoryConsumptionForThisTask
        )
      )
    }
    assertEquals(List((100, 0, 0L)), held.collect().toList)
    assertEquals(2, Plans.merges(frame).size)
  }

  @Test def exchangeOfASubqueryWithOtherKeysFallsBackToSparksSort(): Unit = {
    val frame = spark.sql("""
      WITH t AS (SELECT /*+ REPARTITION(k) */ id, id % 10 k FROM range(0, 1000, 1, 2)),
      up AS (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) n FROM t),
      down AS (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id DESC) n FROM t)
      SELECT sum(id), (SELECT sum(id) FROM down WHERE n % 100 = 1) FROM up WHERE n % 100 = 1""")
    assertEquals("[45,9945]", frame.collect().mkString)
    assertTrue(Plans.merges(frame).exists(_.child.isInstanceOf[ReusedExchangeExec]))
  }

  @Test def cachedPlanKeepsItsOrder(): Unit = {
    val cached = spark.range(0, 5000, 1, 2).selectExpr("id * 7919 % 5000 k").orderBy(col("k").desc).cache()
    try {
      assertEquals((4999L to 0L by -1L).toList, cached.collect().map(_.getLong(0)).toList)
      assertEquals((1, 0), (Plans.merges(cached).size, Plans.sorts(cached)))
    } finally cached.unpersist()
  }

  @Test def streamingQueryKeepsItsStateInOrder(@TempDir directory: Path): Unit = {
    val streaming = session("spark.sql.shuffle.partitions" -> "2")
    val input = directory.resolve("input").toString
    def addBatch(seconds: String): Unit =
      streaming.sql(s"SELECT id % 5 k, timestamp_seconds($seconds) t FROM range(50)").write.mode("append").json(input)
    addBatch("100 - id")
    val sessions = streaming.readStream
      .schema("k long, t timestamp")
      .json(input)
      .groupBy(col("k"), session_window(col("t"), "10 seconds"))
      .count()
    val query = sessions.writeStream
      .format("memory")
      .queryName("sessions")
      .outputMode("complete")
      .option("checkpointLocation", directory.resolve("checkpoint").toString)
      .start()
    val sortedBefore = workers.head.sortedBytes
    try {
      query.processAllAvailable()
      addBatch("if(id < 25, 125 - id, 500 - id)")
      query.processAllAvailable()
    } finally query.stop()
    val counts = streaming.sql("SELECT count FROM sessions").collect().map(_.getLong(0)).sorted.toList
    assertEquals(List.fill(5)(5L) ++ List.fill(5)(15L), counts)
    assertTrue(workers.head.sortedBytes > sortedBefore)
  }

  @Test def explainShowsTheKeysAndTheMerge(): Unit = {
    def explain(mode: String) = spark.sql(s"EXPLAIN $mode SELECT id FROM range(9) ORDER BY id DESC").head().getString(0)
    assertTrue(
      explain("").matches("(?s).*ShuttleMergingRead \\[id#.*ShuttleSortKeys \\[id#\\d+L DESC NULLS LAST\\].*"),
      explain("")
    )
    assertTrue(explain("FORMATTED").contains("ShuttleMergingRead"))
  }

  @Test def usersExtensionStays(): Unit = assertTrue(UsersExtension.applied)
}

class UsersExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = UsersExtension.applied = true
}

object UsersExtension {
  @volatile var applied: Boolean = false
}
