package org.apache.spark.shuffle.shuttle.broadcast

import java.nio.file.Path
import java.util.concurrent.atomic.AtomicInteger

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.{MapOutputTrackerMaster, SparkContext, SparkException, TaskContext}
import org.apache.spark.shuffle.shuttle.{Sessions, TaskLog}
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection}
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode
import org.apache.spark.sql.execution.shuttle.HashedRelations
import org.apache.spark.sql.functions.udf
import org.apache.spark.sql.streaming.Trigger
import org.apache.spark.sql.types.{DataType, LongType, StringType}
import org.apache.spark.unsafe.types.UTF8String
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** The life of an executor's relation: its memory, its loss, and tasks that die while they build it. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RelationTest {
  import RelationTest._

  private val worker = new TestWorker
  private val spark =
    Sessions.start(Sessions.shuttle(worker) ++ SmallExecutor :+ ("spark.storage.exceptionOnPinLeak" -> "true"))
  private val context = spark.sparkContext

  spark.udf.register("on_build", (key: Long) => { buildHook(key); key })
  spark.udf.register("on_probe", (key: Long) => { probeHook(key); key })
  spark.udf.register("hidden_run", (key: Long) => key / run.get)

  @BeforeEach def reset(): Unit = {
    buildHook = _ => ()
    probeHook = _ => ()
    run.set(1)
  }

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  /** Each of the keys from 0 to 9,999 matches once, unless the build side says otherwise. */
  private def join(build: String = "SELECT id k, 'v' || id v FROM range(0, 10000, 1, 2)"): DataFrame = spark.sql(
    s"SELECT count(*), sum(id), min(v), max(v) FROM range(0, 100000, 1, 4) JOIN ($build) ON on_probe(id) = on_build(k)"
  )

  private val Expected = Row(10000L, 49995000L, "v0", "v9999")

  private def relationBytes: Long = {
    val blocks = context.env.blockManager
    val relations = blocks.getMatchingBlockIds(_.name.endsWith("_relation"))
    relations.flatMap(blocks.getStatus(_).toList).map(_.memSize).sum
  }

  /** Until the collector has run, a task could still pick the relation up. */
  private def awaitFreed(): Unit = {
    Poll.until("the relation is freed", () => relationBytes == 0)
    System.gc()
  }

  private def loseEverything(): Unit = {
    awaitFreed()
    worker.crashAndRestart()
  }

  @Test def countsAsStorageUntilItsQueryEnds(): Unit = {
    awaitFreed()
    val frame = spark.sql(s"SELECT v FROM range(0, 100000, 1, 2) JOIN ${table(70000)} ON on_probe(id) = k")
    for (_ <- 1 to 2) {
      storageSeen = 0
      probeHook = key => if (key == 5) storageSeen = SparkContext.getActive.get.env.memoryManager.storageMemoryUsed
      assertEquals(70000, frame.collect().length)
      assertTrue(storageSeen > 70000 * 32, s"$storageSeen bytes")
      awaitFreed()
      assertTrue(context.env.memoryManager.storageMemoryUsed < storageSeen - 70000 * 30)
    }
  }

  @Test def footprintBoundsSparksRelations(): Unit =
    for (
      keyType <- Seq[DataType](LongType, StringType); rows <- Seq(1, 1000, 65536, 65537); step <- Seq(1L, 1000003L)
    ) {
      val project = UnsafeProjection.create(Array[DataType](keyType, LongType))
      val input = Seq.tabulate(rows) { index =>
        val key = index * step
        project(InternalRow(if (keyType == LongType) key else UTF8String.fromString(key.toString), key)).copy()
      }
      val mode = HashedRelationBroadcastMode(Seq(BoundReference(0, keyType, nullable = false)))
      val footprint = Footprint.of(mode.key, 2, rows, input.map(_.getSizeInBytes.toLong).sum)
      val actual = HashedRelations.build(mode, input.iterator, footprint.sizeHint).estimatedSize
      assertTrue(actual <= footprint.bytes && footprint.bytes <= 3 * actual, s"$keyType $rows: $actual, $footprint")
    }

  @Test def rowsOfAMapThatRanTwiceAreNotTrusted(): Unit = {
    val census = new Census(partitions = 1, maps = 2)
    def report(map: Int, hasNullKey: Boolean): Unit = {
      val counts = new Counts(1)
      counts.hasNullKey = hasNullKey
      val task = census.copy()
      task.add(MapReport(map, counts, Some(Array.emptyByteArray)))
      census.merge(task)
    }
    report(0, hasNullKey = false)
    assertEquals((None, None), (census.counts, census.packedRows))
    report(1, hasNullKey = false)
    assertEquals(Some(2), census.packedRows.map(_.size))
    report(0, hasNullKey = true)
    assertEquals((Some(true), None), (census.counts.map(_.hasNullKey), census.packedRows))
  }

  @Test def lostBeforeItIsBuilt(): Unit = {
    val crashes = new AtomicInteger
    val log = new TaskLog(spark)
    probeHook = key =>
      if (key == 5000 && crashes.getAndIncrement() == 0) {
        Poll.until("the other map has written its output", () => log.mapsRun == 1)
        worker.crashAndRestart()
      }
    val frame = spark.sql(
      "SELECT count(*), max(v) FROM range(0, 100000, 1, 2) a JOIN " +
        "(SELECT id, string(on_probe(id)) v FROM range(0, 10000, 1, 2)) USING (id)"
    )
    assertEquals(Row(10000L, "9999"), frame.collect().head)
    assertEquals((Seq("broadcast"), 1), (kinds(frame), log.failedAttempts))
  }

  @Test def lostSideIsRecomputed(): Unit = {
    val frame = join()
    assertEquals(Expected, frame.collect().head)
    assertEquals(Seq("broadcast"), kinds(frame))
    loseEverything()
    val log = new TaskLog(spark)
    assertEquals(Expected, frame.collect().head)
    assertEquals(2 + 4, log.mapsRun)
  }

  @Test def lossSeenByTheJoinsOwnTasks(): Unit = {
    val frame = spark.sql(s"SELECT v FROM range(0, 100000, 1, 2) JOIN ${table(10000)} ON id = k")
    val first = frame.collect().toList
    loseEverything()
    val log = new TaskLog(spark)
    assertEquals(first, frame.collect().toList)
    assertEquals((Seq("broadcast"), 1, 2), (kinds(frame), log.failedAttempts, log.mapsRun))
  }

  /** The relation of the first run is still on the executor when the join's stage runs again, and must not be used. */
  @Test def sideThatRanAgainIsBuiltAgain(): Unit = {
    spark.udf.register("visible_run", udf(() => run.get).asNondeterministic())
    val frame = join("SELECT id DIV visible_run() k, 'run ' || visible_run() v FROM range(0, 10000, 1, 2)")
    val crashes = new AtomicInteger
    probeHook = key =>
      if (key == 99999 && crashes.getAndIncrement() == 0) {
        run.set(2)
        worker.crashAndRestart()
        // As the fetch failure of an executor without the relation would.
        val tracker = context.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
        tracker.unregisterAllMapAndMergeOutput(tracker.shuffleStatuses.keys.max - 1)
      }
    assertEquals(Row(10000L, 2 * 12497500L, "run 2", "run 2"), frame.collect().head)
    assertEquals(Seq("broadcast"), kinds(frame))
  }

  @Test def denseSideThatComesBackWithLongerRowsStillJoins(): Unit = {
    val frame = join("SELECT id k, repeat('v', if(hidden_run(id + 2) > id, 1, 30)) v FROM range(0, 10000, 1, 2)")
    assertEquals("v", frame.collect().head.getString(3))
    run.set(2)
    loseEverything()
    assertEquals(Row(10000L, 49995000L, "v", "v" * 30), frame.collect().head)
  }

  @Test def keySetThatComesBackWithOtherKeysStillJoins(): Unit = {
    val keys = "SELECT hidden_run(id % 5000 + 10000) k FROM range(0, 10000, 1, 2)"
    val joined = spark.sql(s"SELECT id FROM range(0, 100000, 1, 4) SEMI JOIN ($keys) ON id = k")
    assertEquals(10000L until 15000L, joined.collect().map(_.getLong(0)).toSeq)
    run.set(2)
    loseEverything()
    assertEquals(5000L until 7500L, joined.collect().map(_.getLong(0)).toSeq)
    assertEquals(Seq("broadcast"), kinds(joined))
  }

  @Test def keysThatStopBeingUniqueFailTheQuery(): Unit = {
    val frame = join("SELECT hidden_run(id) k, 'v' || id v FROM range(0, 10000, 1, 2)")
    assertEquals(Expected, frame.collect().head)
    run.set(2)
    loseEverything()
    val failure = assertThrows(classOf[SparkException], () => frame.collect())
    assertTrue(failure.getMessage.contains("gave other rows when it ran again"), failure.getMessage)
  }

  @Test def killedBuilderLeavesTheWorkToAnother(): Unit = {
    val frame = spark.sql(s"SELECT v FROM range(0, 100000, 1, 2) JOIN ${table(10000)} ON id = on_build(k)")
    val first = frame.collect().toList
    awaitFreed()
    val kills = new AtomicInteger
    buildHook = key =>
      if (key == 5000 && kills.getAndIncrement() == 0) {
        val task = TaskContext.get()
        SparkContext.getActive.get.killTaskAttempt(task.taskAttemptId(), interruptThread = false)
        Poll.until("the builder is killed", () => task.isInterrupted())
      }
    assertEquals(first, frame.collect().toList)
    assertEquals(2, kills.get)
    awaitFreed()
  }

  @Test def streamingJoinKeepsSparksBroadcast(@TempDir directory: Path): Unit = {
    val input = directory.resolve("input").toString
    spark.range(0, 100, 1, 1).write.json(input)
    val stream =
      spark.readStream.schema("id long").json(input).join(spark.sql(s"SELECT k id, v FROM ${table(50)}"), "id")
    val pushed = worker.pushedBytes
    val writer = stream.writeStream.format("memory").queryName("joined").trigger(Trigger.AvailableNow())
    writer.option("checkpointLocation", directory.resolve("checkpoint").toString).start().awaitTermination()
    assertEquals(pushed, worker.pushedBytes)
    assertEquals(50, spark.table("joined").collect().length)
  }
}

/** Tasks run in this JVM, so they can reach these. */
object RelationTest {
  @volatile private var buildHook: Long => Unit = _
  @volatile private var probeHook: Long => Unit = _
  @volatile private var storageSeen = 0L
  private val run = new AtomicInteger
}
