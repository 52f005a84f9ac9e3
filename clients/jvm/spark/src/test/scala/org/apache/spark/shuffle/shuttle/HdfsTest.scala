package org.apache.spark.shuffle.shuttle

import java.nio.file.{Files, Paths}

import scala.collection.mutable

import io.shuttle.testing.{Poll, TestHdfs, TestWorker}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{LocatedFileStatus, Path}
import org.apache.hadoop.fs.permission.FsPermission
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.shuffle.shuttle.NoiseJob.Maps
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api.{AfterEach, Tag, Test}
import org.junit.jupiter.api.Assertions.{assertEquals, assertFalse, assertTrue}
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.ValueSource

/** Workers spill to a real HDFS, and Spark reads it as another user than theirs. */
class HdfsTest {
  private val WorkerBytes = 32L << 20

  private val hdfs = TestHdfs.shared()
  private val root = new Path(hdfs.newRoot())
  private val workers = mutable.Buffer.empty[TestWorker]
  private val workersUser = UserGroupInformation.getLoginUser
  private val files = root.getFileSystem(new Configuration)

  UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("analyst"))

  @AfterEach def stop(): Unit = {
    UserGroupInformation.setLoginUser(workersUser)
    workers.foreach(_.close())
    files.delete(root, true)
    NoiseJob.requireAllFaultsStruck()
  }

  private def newWorker(bytes: Long = WorkerBytes, replication: Int = 1): TestWorker = {
    workers += TestWorker.spillingTo(root.toString, s"${bytes >> 20}MiB", "--hdfs-replication", replication.toString)
    workers.last
  }

  private def run(more: (String, String)*)(test: (SparkSession, TaskLog) => Unit): Unit =
    Sessions.run(Sessions.shuttle(workers.toSeq: _*) ++ NoiseJob.Options ++ more)(spark =>
      test(spark, new TaskLog(spark))
    )

  private def filesEndingIn(suffix: String): List[LocatedFileStatus] = {
    val all = files.listFiles(root, true)
    Iterator.continually(all).takeWhile(_.hasNext).map(_.next()).filter(_.getPath.getName.endsWith(suffix)).toList
  }

  private def assertNothingShowsTheDirectory(spark: SparkSession, log: TaskLog): Unit = {
    val secret = new Path(
      ShuttleDriverPlugin.registry.get.live.head._2.shuffle.cluster.directories.iterator.next
    ).getName
    val shown = log.tasks.map(_.reason.toString) ++ spark.sparkContext.getConf.getAll.map(_._2)
    assertFalse(shown.exists(_.contains(secret)))
    assertFalse(Files.readString(Paths.get("spark-test.log")).contains(secret), "the log shows the directory")
  }

  @ParameterizedTest @ValueSource(booleans = Array(false, true))
  def tenTimesTheWorkersMemoryBypassesIt(sorted: Boolean): Unit = {
    val job = NoiseJob(340, sorted)
    val expected = job.expected
    val worker = newWorker()

    run() { (spark, log) =>
      val digests = job.digests(spark)
      assertEquals(expected, digests.collect().toList)
      val figures = s"pushed ${worker.pushedBytes}, spilled ${worker.spilledBytes}, fetched ${worker.fetchedBytes}"
      println(s"sorted $sorted: $figures")
      assertTrue(worker.pushedBytes >= 10 * WorkerBytes && worker.fetchedBytes <= WorkerBytes, figures)
      assertEquals(sorted, worker.sortedBytes > 0)

      worker.drain()
      assertEquals(expected, digests.collect().toList)
      assertEquals((0, Maps), (log.failures, log.mapsRun))
    }
  }

  @ParameterizedTest @ValueSource(booleans = Array(false, true))
  def readFollowsRunsFromMemoryToHdfs(sorted: Boolean): Unit = {
    val job = NoiseJob(48, sorted)
    val expected = job.expected
    val worker = newWorker(256L << 20)

    NoiseJob.inRead(0) {
      assertTrue(worker.spilledBytes == 0 && worker.fetchedBytes > 0)
      worker.drain()
    }
    run() { (spark, log) =>
      assertEquals(expected, job.digests(spark).collect().toList)
      assertEquals((0, Maps), (log.failures, log.mapsRun))
    }
  }

  @Test def readerWithoutAccessGoesThroughAnyWorker(): Unit = {
    val job = NoiseJob(48, sorted = false)
    val expected = job.expected
    val (first, second) = (newWorker(), newWorker())
    files.setPermission(root, new FsPermission("700"))

    run() { (spark, log) =>
      val digests = job.digests(spark)
      assertEquals(expected, digests.collect().toList)
      val pushed = first.pushedBytes + second.pushedBytes
      assertTrue(first.spilledBytes > 0 && first.fetchedBytes + second.fetchedBytes >= pushed)

      val before = second.fetchedBytes
      first.drain()
      assertEquals(expected, digests.collect().toList)
      assertEquals(pushed, second.fetchedBytes - before)
      assertEquals((0, Maps), (log.failures, log.mapsRun))
      assertNothingShowsTheDirectory(spark, log)
    }
  }

  /** The other shuffle is on HDFS alone, so the driver's check must look there to keep it. */
  @ParameterizedTest @ValueSource(booleans = Array(false, true))
  def damagedFileCostsARerunOfItsShuffleAlone(sorted: Boolean): Unit = {
    val job = NoiseJob(6, sorted)
    val expected = job.expected
    val (worker, _) = (newWorker(), newWorker())

    run("spark.shuttle.timeout" -> "12s") { (spark, log) =>
      val (damaged, sound) = (job.digests(spark), job.digests(spark))
      Seq(damaged, sound).foreach(_.count())
      worker.drain()
      filesEndingIn(".spill").filter(_.getPath.getParent.getName.endsWith("0")).foreach(flipOneBit)

      assertEquals(expected, damaged.collect().toList)
      assertEquals(expected, sound.collect().toList)
      assertEquals((1, 3 * Maps), (log.failedAttempts, log.mapsRun))
      assertNothingShowsTheDirectory(spark, log)
    }
  }

  private def flipOneBit(file: LocatedFileStatus): Unit = {
    val bytes = new Array[Byte](file.getLen.toInt)
    val input = files.open(file.getPath)
    try input.readFully(bytes)
    finally input.close()
    bytes(bytes.length / 3) = (bytes(bytes.length / 3) ^ 1).toByte
    val output = files.create(file.getPath, true)
    try output.write(bytes)
    finally output.close()
  }

  @ParameterizedTest @ValueSource(booleans = Array(false, true))
  def rollingRestartRerunsNoMap(sorted: Boolean): Unit = {
    val job = NoiseJob(48, sorted)
    val expected = job.expected

    SurvivalTest.restartInTurn(Seq.fill(3)(newWorker(64L << 20)))
    run() { (spark, log) =>
      assertEquals(expected, job.digests(spark).collect().toList)
      assertEquals((0, Maps), (log.failures, log.mapsRun))
    }
  }

  @Test def datanodeThatDiesDuringASpillLosesNothing(): Unit = {
    val job = NoiseJob(340, sorted = false)
    val expected = job.expected
    Seq.fill(3)(newWorker(replication = 2))

    // The other task goes on pushing meanwhile.
    NoiseJob.inMap(0) {
      Poll.until("files are whole, and another is being written", () => isSpilling)
      hdfs.command("stop-datanode 0")
    }
    try
      run() { (spark, log) =>
        assertEquals(expected, job.digests(spark).collect().toList)
        assertEquals((0, Maps), (log.failures, log.mapsRun))
        assertNothingShowsTheDirectory(spark, log)
      }
    finally hdfs.command("start-datanode 0")
  }

  private def isSpilling: Boolean = filesEndingIn(".spill").size > 2 && filesEndingIn(".tmp").nonEmpty

  /** The executors have never heard from the worker, so all they know of HDFS is in the handle. */
  @Tag("slow") @Test def newExecutorsReadWithEveryWorkerGone(): Unit = {
    val job = NoiseJob(48, sorted = true)
    val expected = job.expected
    val worker = newWorker()

    run(Sessions.cluster: _*) { (spark, log) =>
      Poll.until("both executors run", () => spark.sparkContext.getExecutorIds().size == 2)
      val digests = job.digests(spark)
      digests.count()
      worker.drain()
      val old = spark.sparkContext.getExecutorIds()
      spark.sparkContext.parallelize(1 to 20, 20).map(_ => ProcessHandle.current().pid()).collect().distinct.foreach {
        ProcessHandle.of(_).ifPresent(_.destroyForcibly())
      }
      Poll.until("the executors are lost", () => spark.sparkContext.getExecutorIds().intersect(old).isEmpty)

      assertEquals(expected, digests.collect().toList)
      assertEquals((0, Maps), (log.failures, log.mapsRun))
    }
  }
}
