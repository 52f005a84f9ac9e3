package org.apache.spark.shuffle.shuttle

import java.nio.file.Path

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.{HashPartitioner, SparkEnv}
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.shuffle.shuttle.Sessions.Options
import org.apache.spark.shuffle.shuttle.sort.Plans
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.col
import org.junit.jupiter.api.{AfterEach, Tag, Test}
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** With `spark.io.encryption.enabled`. A drained worker's files hold all that was pushed to it, as it was pushed. */
class EncryptionTest {
  import EncryptionTest._

  private val Encrypted = "spark.io.encryption.enabled" -> "true"
  private val Uncompressed = Seq("spark.shuffle.compress" -> "false", "spark.shuffle.spill.compress" -> "false")

  private var workers = Seq.empty[TestWorker]

  @AfterEach def stop(): Unit = workers.foreach(_.close())

  private def newWorker(spill: Path): TestWorker = {
    workers :+= TestWorker.spillingTo(spill.toString, "128MiB")
    workers.last
  }

  private val writePaths: Seq[(String, Job)] = Seq(
    "rows" -> (spark => digest(frame(spark, "rows").repartition(3, col("id")).rdd)),
    "sorted rows" -> (spark => frame(spark, "sorted rows").orderBy("s").collect().toSeq),
    "huge rows" -> (spark => digest(frame(spark, "huge rows", 2, 60000).repartition(2, col("id")).rdd)),
    "Kryo" -> (spark => digest(shuffled(records(spark, "Kryo"), 3, kryoSerializer))),
    "Java" -> (spark => digest(shuffled(records(spark, "Java"), 3, javaSerializer))),
    "huge records" -> (spark => digest(shuffled(records(spark, "huge records", 2, 60000), 2, javaSerializer))),
    "combined" -> (spark => digest(records(spark, "combined").reduceByKey(_ + _, 3)))
  )

  @Test def workersGetOnlyCiphertextOnEveryPath(@TempDir directory: Path): Unit =
    assertEquals(Seq.fill(writePaths.size)(false), markersAtTheWorker(directory, Seq(Encrypted)))

  @Tag("slow") @Test def withoutEncryptionTheSameSearchFindsEveryMarker(@TempDir directory: Path): Unit =
    assertEquals(Seq.fill(writePaths.size)(true), markersAtTheWorker(directory, Nil))

  private def markersAtTheWorker(directory: Path, options: Options): Seq[Boolean] = {
    val expected = Sessions.onStock(spark => writePaths.map(_._2(spark)))
    val worker = newWorker(directory)
    val keepShuffles = "spark.cleaner.referenceTracking" -> "false"
    Sessions.run(Sessions.shuttle(worker) ++ Uncompressed ++ options :+ keepShuffles) { spark =>
      for (((path, job), answer) <- writePaths.zip(expected)) yield {
        assertTrue(answer == job(spark), s"$path differs from stock Spark")
        val (pushed, sorted) = (worker.pushedBytes, worker.sortedBytes)
        worker.drain()
        val files = FileText.under(directory)
        worker.start()
        assertTrue(
          pushed > 0 && (sorted > 0 || files.map(_.length.toLong).sum > pushed),
          s"the files lack some of $path"
        )
        files.exists(_.contains(marker(path)))
      }
    }
  }

  @Test def sortStaysInSparkAndItsSpillsAreEncryptedToo(@TempDir directory: Path): Unit =
    for (encrypted <- Seq(false, true)) {
      val options = Sessions.shuttle(newWorker(directory.resolve(s"worker-$encrypted"))) ++ Uncompressed ++ Seq(
        Encrypted._1 -> encrypted.toString,
        Settings.SortKey -> encrypted.toString,
        "spark.shuffle.spill.numElementsForceSpillThreshold" -> "500"
      )
      Sessions.run(options) { spark =>
        val sorted = frame(spark, "spill").repartition(1, col("id")).sortWithinPartitions("s")
        val readers = Seq(
          sorted.queryExecution.toRdd,
          records(spark, "spill").repartitionAndSortWithinPartitions(new HashPartitioner(1)),
          records(spark, "spill").groupByKey(1)
        )
        assertEquals(Seq.fill(3)(!encrypted), readers.map(spillsShowTheMarker(_)))
        assertEquals((0, 1), (Plans.merges(sorted).size, Plans.sorts(sorted)))
      }
    }

  @Tag("slow") @Test def everyJobGivesStockSparksAnswerWithReplicasOnACluster(@TempDir directory: Path): Unit = {
    val jobs = sql ++ rdd ++ Seq[(String, Job)]("map ranges" -> skewedJoin _, "broadcast" -> smallJoin _)
    val expected = Sessions.onStock(spark => jobs.map(_._2(spark)))
    Seq("first", "second", "third").foreach(name => newWorker(directory.resolve(name)))
    val options = Sessions.shuttle(workers: _*) ++ Sessions.cluster :+ Encrypted :+ (Settings.ReplicasKey -> "2")

    Sessions.run(options) { spark =>
      Poll.until("both executors run", () => spark.sparkContext.getExecutorIds().size == 2)
      for (((name, job), answer) <- jobs.zip(expected)) {
        assertTrue(answer == job(spark), s"$name differs from stock Spark")
      }
      assertTrue(workers.forall(worker => worker.fetchedBytes > 0 && worker.sortedBytes == 0))

      val output = shuffled(pairs(spark), 3, kryoSerializer)
      val before = digest(output)
      workers.head.crashAndRestart()
      val log = new TaskLog(spark)
      assertEquals((before, 0), (digest(output), log.mapsRun), "the other replica serves")
      workers.foreach(_.crashAndRestart())
      assertEquals((before, 4), (digest(output), log.mapsRun), "the maps run again")
    }
  }
}

object EncryptionTest {
  private def marker(path: String): String = s"<in the clear: $path>"

  private def records(spark: SparkSession, path: String, count: Int = 2000, repeats: Int = 1): RDD[(Int, String)] =
    spark.sparkContext.parallelize(0 until count, 2).map(i => (i, marker(path) * repeats + i))

  private def frame(spark: SparkSession, path: String, count: Int = 2000, repeats: Int = 1): DataFrame =
    spark.createDataFrame(records(spark, path, count, repeats)).toDF("id", "s")

  /** Looks from inside the one reducer, since its spill files go when it ends. */
  private def spillsShowTheMarker(reader: RDD[_]): Boolean = {
    val Array((spills, shown)) = reader
      .mapPartitions { part =>
        assertTrue(part.hasNext)
        val directories = SparkEnv.get.blockManager.diskBlockManager.localDirs.toSeq
        val files = directories.flatMap(directory => FileText.under(directory.toPath))
        Iterator((files.size, files.exists(_.contains(marker("spill")))))
      }
      .collect()
    assertTrue(spills > 0, "the reducer spilled")
    shown
  }

  private def skewedJoin(spark: SparkSession): Any = {
    val session = spark.newSession()
    session.conf.set("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "20k")
    session.conf.set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "20k")
    session.conf.set(Settings.BroadcastKey, "false")
    val joined = table(session).selectExpr("if(id % 10 < 9, 1, k) as k", "s").join(table(session, 1000), "k")
    val answer = rows(joined)
    assertTrue(joined.queryExecution.executedPlan.toString.contains("skew=true"))
    answer
  }

  private def smallJoin(spark: SparkSession): Any = {
    val session = spark.newSession()
    session.conf.set("spark.sql.autoBroadcastJoinThreshold", "10m")
    rows(table(session, 400000).join(table(session, 100000), "id").selectExpr("sum(hash(*))"))
  }
}
