package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.{Poll, TestWorker}
import io.shuttle.transport.Transport
import org.apache.spark.{MapOutputTrackerMaster, ShuffleDependency}
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, AdaptiveSparkPlanHelper}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.functions.col
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Runs each job on stock Spark, and then through two workers. One session of each kind serves all the tests. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SameAnswersTest extends AdaptiveSparkPlanHelper {
  private val workers = Seq(new TestWorker, new TestWorker)

  private val jobs: Seq[(String, Job)] = sql ++ rdd ++ Seq[(String, Job)](
    "adaptive execution off" -> (spark => sql.toMap.apply("join")(configured(spark, "adaptive.enabled" -> "false"))),
    "coalesced partitions" -> coalesced _,
    "skewed join" -> skewed _,
    "local shuffle reads" -> localReads _,
    "empty shuffles" -> empty _,
    "SQL metrics" -> sqlMetrics _,
    "row checksums" -> (spark => rowChecksums(spark)(identity)),
    "row checksums with sort keys" -> (spark => rowChecksums(spark)(_.sortWithinPartitions("s"))),
    "20,000 partitions" -> manyPartitions _,
    "a row of 200 MB" -> hugeRow _,
    "a shuffle that is cleaned and run again" -> cleanedAndRunAgain _
  )

  private val expected = Sessions.onStock(spark => jobs.map { case (name, job) => name -> job(spark) }.toMap)
  private val spark = Sessions.start(Sessions.shuttle(workers: _*))

  @AfterAll def stop(): Unit = {
    spark.stop()
    workers.foreach(_.close())
  }

  private def pushed: Long = workers.map(_.pushedBytes).sum

  private def fetched: Long = workers.map(_.fetchedBytes).sum

  @TestFactory def sameAsStock(): Array[DynamicTest] = jobs.toArray.map { case (name, job) =>
    DynamicTest.dynamicTest(
      name,
      () => {
        val (pushedBefore, fetchedBefore) = (pushed, fetched)
        assertTrue(expected(name) == job(spark), s"$name differs from stock Spark")
        assertTrue(pushed > pushedBefore && fetched > fetchedBefore, s"$name did not go through Shuttle")
      }
    )
  }

  @Test def taskMetricsAreWhatTheWorkersSaw(): Unit =
    for (
      job <- Seq(
        () => digest(table(spark).repartition(5, col("id")).rdd),
        () => digest(shuffled(pairs(spark, 50000), 5, javaSerializer))
      )
    ) {
      val log = new TaskLog(spark)
      val (pushedBefore, fetchedBefore) = (pushed, fetched)
      job()
      assertEquals(pushed - pushedBefore, log.sum(_.shuffleWriteMetrics.bytesWritten))
      assertEquals(fetched - fetchedBefore, log.sum(_.shuffleReadMetrics.remoteBytesRead))
      assertEquals(50000L, log.sum(_.shuffleWriteMetrics.recordsWritten))
      assertEquals(50000L, log.sum(_.shuffleReadMetrics.recordsRead))
      assertEquals(4L * 5, log.sum(_.shuffleReadMetrics.remoteBlocksFetched))
      assertTrue(log.sum(_.shuffleWriteMetrics.writeTime) > 0)
    }

  @Test def readThatStopsEarlyCountsWhatItTookAndLeaksNothing(): Unit = {
    val log = new TaskLog(spark)
    assertEquals(7, shuffled(pairs(spark, 200000), 1, kryoSerializer).take(7).length)
    assertEquals(7L, log.sum(_.shuffleReadMetrics.recordsRead))
    assertEquals(0, Transport.shared().buffers().lent())
  }

  @Test def hasNextLeavesTheLastRowAlone(): Unit = {
    val changed = table(spark).repartition(1).queryExecution.toRdd.mapPartitions { rows =>
      Iterator.continually(rows).takeWhile(_.hasNext).map { _ =>
        val row = rows.next()
        val copy = row.copy()
        rows.hasNext
        row != copy
      }
    }
    assertEquals(Map(false -> 50000L), changed.countByValue().toMap)
  }

  @Test def shufflesOfOnePartitionTakeTurnsAtTheWorkers(): Unit = {
    val before = workers.map(_.pushedBytes)
    (1 to 2).foreach(_ => shuffled(pairs(spark, 100), 1, javaSerializer).count())
    assertTrue(workers.zip(before).forall { case (worker, bytes) => worker.pushedBytes > bytes })
  }

  @Test def registryDoesNotKeepAShuffleAlive(): Unit = {
    def runOne(): Int = {
      val output = shuffled(pairs(spark, 10), 1, javaSerializer)
      output.count()
      output.dependencies.head.asInstanceOf[ShuffleDependency[_, _, _]].shuffleId
    }
    val shuffleId = runOne()
    val tracker = spark.sparkContext.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    Poll.until("Spark cleans the shuffle", () => { System.gc(); !tracker.containsShuffle(shuffleId) })
    assertFalse(ShuttleDriverPlugin.registry.get.live.exists(_._2.shuffleId == shuffleId))
  }

  @Test def reducersPreferNoHost(): Unit = {
    val output = shuffled(pairs(spark), 2, javaSerializer)
    output.count()
    assertEquals(Nil, output.preferredLocations(output.partitions(0)).toList)
  }

  @Test def cleanedShuffleIsFreedAtTheWorkers(): Unit = {
    def used = workers.map(_.metric("shuttle_memory_used_bytes")).sum
    val output = table(spark, 1000000).repartition(4, col("id")).rdd
    output.count()
    val before = used
    output.cleanShuffleDependencies(blocking = true)
    Poll.until("the workers free the shuffle", () => used < before - 20000000)
  }

  private def configured(spark: SparkSession, options: (String, String)*): SparkSession = {
    val session = spark.newSession()
    options.foreach { case (key, value) => session.conf.set("spark.sql." + key, value) }
    session
  }

  /** The answer, from a plan that must have a read of the given kind. */
  private def rowsWithRead(frame: DataFrame)(kind: AQEShuffleReadExec => Boolean): Seq[String] = {
    val answer = rows(frame)
    val plan: SparkPlan = frame.queryExecution.executedPlan
    assertTrue(collect(plan) { case read: AQEShuffleReadExec => kind(read) }.contains(true), plan.toString)
    answer
  }

  private def coalesced(spark: SparkSession): Any =
    rowsWithRead(table(configured(spark, "shuffle.partitions" -> "200")).groupBy("k").count())(_.hasCoalescedPartition)

  private def skewed(spark: SparkSession): Any = {
    val session = configured(
      spark,
      "adaptive.skewJoin.skewedPartitionThresholdInBytes" -> "20k",
      "adaptive.advisoryPartitionSizeInBytes" -> "20k"
    )
    val hot = table(session).selectExpr("if(id % 10 < 9, 1, k) as k", "s")
    rowsWithRead(hot.join(table(session, 1000), "k"))(_.hasSkewedPartition)
  }

  private def localReads(spark: SparkSession): Any = {
    val session = configured(
      spark,
      "adaptive.localShuffleReader.enabled" -> "true",
      "adaptive.autoBroadcastJoinThreshold" -> "10m"
    )
    rowsWithRead(table(session).join(table(session, 1000), "k"))(_.isLocalRead)
  }

  private def empty(spark: SparkSession): Any = Seq(
    digest(shuffled(spark.sparkContext.emptyRDD[(Int, String)], 3, javaSerializer)),
    digest(shuffled(pairs(spark, 0), 3, kryoSerializer)),
    digest(shuffled(pairs(spark, 1), 3, javaSerializer)),
    rows(table(configured(spark, "adaptive.enabled" -> "false")).filter("s = 'none'").groupBy("k").count())
  )

  private def sqlMetrics(spark: SparkSession): Any = {
    val frame = table(spark).repartition(3, col("k"))
    frame.collect()
    Seq("dataSize", "shuffleRecordsWritten", "recordsRead").map(exchangeOf(frame).metrics(_).value)
  }

  /** They came in Spark 4.1, so they are read by reflection. */
  private def rowChecksums(spark: SparkSession)(finish: DataFrame => DataFrame): Any = {
    val session = configured(spark, "shuffle.orderIndependentChecksum.enabled" -> "true")
    val frame = finish(table(session).repartition(3, col("k")))
    frame.collect()
    val tracker = spark.sparkContext.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    val outputs = tracker.shuffleStatuses(exchangeOf(frame).shuffleDependency.shuffleId).mapStatuses.toList
    val checksums = classOf[MapStatus].getMethods.find(_.getName == "checksumValue").toList.flatMap { method =>
      outputs.map(method.invoke(_))
    }
    assertEquals(if (spark.version < "4.1") 0 else 4, checksums.distinct.size)
    checksums
  }

  private def exchangeOf(frame: DataFrame): ShuffleExchangeExec =
    collect(frame.queryExecution.executedPlan) { case exchange: ShuffleExchangeExec => exchange }.head

  private def manyPartitions(spark: SparkSession): Any =
    rows(table(configured(spark, "shuffle.partitions" -> "20000")).groupBy("s").agg("id" -> "max"))

  private def hugeRow(spark: SparkSession): Any = {
    val session = configured(spark, "adaptive.enabled" -> "false")
    val input = session.range(0, 3, 1, 1).selectExpr("id", "repeat(md5(string(id)), if(id = 1, 6250000, 1)) s")
    input
      .repartition(2, col("id"))
      .queryExecution
      .toRdd
      .map(row => (row.getLong(0), row.hashCode))
      .collect()
      .toSeq
      .sorted
  }

  private def cleanedAndRunAgain(spark: SparkSession): Any = {
    val output = shuffled(pairs(spark), 3, javaSerializer)
    val first = digest(output)
    val shuffleId = output.dependencies.head.asInstanceOf[ShuffleDependency[_, _, _]].shuffleId
    spark.sparkContext.cleaner.get.doCleanupShuffle(shuffleId, blocking = true)
    (first, digest(output))
  }
}
