package org.apache.spark.shuffle.shuttle

import java.util.concurrent.atomic.AtomicReference

import scala.util.Random

import io.shuttle.protocol.Kind
import io.shuttle.testing.{FaultyProxy, Poll, TestWorker}
import org.apache.spark._
import org.apache.spark.rdd.{CoGroupedRDD, DeterministicLevel, MapPartitionsRDD, RDD}
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Workers die between map and reduce. Each job has 4 maps in each shuffle. */
class LostDataTest {
  import LostDataTest._

  private val worker = new TestWorker
  private val other = new TestWorker

  @AfterEach def stop(): Unit = Seq(worker, other).foreach(_.close())

  /** Runs the job's maps, then the fault, then the job. Returns the log of what ran after the fault. */
  private def afterFault(options: Sessions.Options, job: SparkSession => RDD[_])(fault: => Unit): TaskLog = {
    val expected = Sessions.onStock(spark => digest(job(spark)))
    Sessions.run(options) { spark =>
      val output = job(spark)
      output.count()
      fault
      val log = new TaskLog(spark)
      assertEquals(expected, digest(output))
      log.tasks
      log
    }
  }

  @Test def crashCostsOneRerunOfTheMaps(): Unit = {
    val log = afterFault(Sessions.shuttle(worker), table(_).repartition(5).rdd)(worker.crashAndRestart())
    assertEquals((1, 4), (log.failedAttempts, log.mapsRun))
    assertTrue(worker.fetchedBytes > 0)
  }

  @Test def stageThatReadsSixShufflesFailsOnce(): Unit = {
    val log = afterFault(Sessions.shuttle(worker), sixShuffles)(worker.crashAndRestart())
    assertEquals((1, 6 * 4), (log.failedAttempts, log.mapsRun))
    assertTrue(worker.fetchedBytes > 0)
  }

  @Test def workerThatStaysDeadIsLeftOut(): Unit = {
    val options = Sessions.shuttle(worker, other) :+ ("spark.shuttle.timeout" -> "8s")
    val log = afterFault(options, sixShuffles)(worker.kill())
    assertEquals((1, 6 * 4), (log.failedAttempts, log.mapsRun))
    assertTrue(other.fetchedBytes > 0)
  }

  @Test def workerThatIsDeadFromTheStartCostsNothing(): Unit = {
    worker.kill()
    val log = afterFault(Sessions.shuttle(worker, other), sixShuffles)(())
    assertEquals((0, 0), (log.failedAttempts, log.mapsRun))
    assertTrue(other.fetchedBytes > 0)
  }

  @Test def shufflesAtOtherWorkersAreKept(): Unit = {
    // With one partition, every second shuffle is at each worker.
    val log = afterFault(Sessions.shuttle(worker, other), cogrouped(_, partitions = 1))(worker.crashAndRestart())
    assertEquals((1, 3 * 4), (log.failedAttempts, log.mapsRun))
  }

  @Test def chainOfShufflesIsRunAgainFromItsStart(): Unit = {
    def chain(spark: SparkSession) =
      (1 to 5).foldLeft(pairs(spark))((input, step) =>
        shuffled(input.map(pair => (pair._1 + step, pair._2)), 4, kryoSerializer)
      )
    val log = afterFault(Sessions.shuttle(worker), chain)(worker.crashAndRestart())
    assertEquals((1, 5 * 4), (log.failedAttempts, log.mapsRun))
  }

  @Test def barrierStageIsRunAgainWhole(): Unit = {
    def job(spark: SparkSession) = shuffled(
      spark.sparkContext.parallelize((1 to 1000).map(i => (i, i)), 2).barrier().mapPartitions(part => part),
      3,
      javaSerializer
    )
    val log = afterFault(Sessions.shuttle(worker), job)(worker.crashAndRestart())
    assertEquals((1, 2), (log.failedAttempts, log.mapsRun))
  }

  @Test def damagedDataIsWrittenAgain(): Unit = {
    val proxy = new FaultyProxy(worker)
    try {
      val options = Sessions.shuttle(worker) :+ ("spark.shuttle.workers" -> proxy.address.toString)
      val log = afterFault(options, spark => shuffled(pairs(spark), 1, javaSerializer)) {
        proxy.spoil(2, _.isReply(Kind.FETCH), frame => frame.flipBit(frame.length - 1))
      }
      assertEquals((1, 4), (log.failedAttempts, log.mapsRun))
    } finally proxy.close()
  }

  @Test def crashInTheMiddleOfTheMapStage(): Unit = {
    val expected = Sessions.onStock(spark => digest(shuffled(pairs(spark), 3, javaSerializer)))
    Sessions.run(Sessions.shuttle(worker) :+ ("spark.master" -> "local[1,2]")) { spark =>
      val log = new TaskLog(spark)
      assertEquals(expected, digest(shuffled(crashing(worker, pairs(spark), partition = 2), 3, javaSerializer)))
      assertEquals(1, log.failedAttempts)
    }
  }

  @Test def indeterminateShuffleIsLeftToSpark(): Unit = Sessions.run(Sessions.shuttle(worker)) { spark =>
    val tracker = spark.sparkContext.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    def outputs(rdd: RDD[_]) =
      tracker.getNumAvailableOutputs(rdd.dependencies.head.asInstanceOf[ShuffleDependency[_, _, _]].shuffleId)
    val Seq(unsteady, bystander, read) =
      Seq(indeterminate(spark), pairs(spark), pairs(spark)).map(shuffled(_, 2, javaSerializer))
    Seq(unsteady, bystander, read).foreach(_.count())
    worker.crashAndRestart()
    assertEquals(40000L, read.count())
    assertEquals((4, 0), (outputs(unsteady), outputs(bystander)))
  }

  @Test def indeterminateRerunNeverMixesOldAndNewOutput(): Unit = {
    Sessions.run(Sessions.shuttle(worker) :+ ("spark.master" -> "local[1,2]")) { spark =>
      // The crash comes when the second stage has read its first partition, and before it reads the next.
      val middle = crashing(worker, shuffled(indeterminate(spark), 4, javaSerializer), partition = 1)
      val values = shuffled(middle, 2, javaSerializer).values.collect().toSeq.sorted
      assertEquals(pairs(spark).values.collect().toSeq.sorted, values)

      // Once some of the result is out, Spark cannot take it back, and must fail the job.
      val result = crashing(worker, shuffled(indeterminate(spark), 4, javaSerializer), partition = 1)
      val failure = assertThrows(classOf[SparkException], () => result.collect())
      assertTrue(failure.getMessage.contains("indeterminate"), failure.getMessage)
    }
  }

  @Test def failedAttemptsOutputIsNeverRead(): Unit = Sessions.run(Sessions.shuttle(worker)) { spark =>
    val log = new TaskLog(spark)
    val input = spark.sparkContext.parallelize(0 until 400000, 1).map { i =>
      val attempt = TaskContext.get().attemptNumber()
      if (attempt == 0 && i == 399999) {
        throw new IllegalStateException("The first attempt fails on purpose")
      }
      (i, attempt)
    }
    assertEquals(Map(1 -> 400000L), shuffled(input, 2, kryoSerializer).values.countByValue().toMap)
    assertTrue(worker.pushedBytes > log.sum(_.shuffleWriteMetrics.bytesWritten), "the first attempt pushed too")
  }

  @Test def cancelledReadIsNoFetchFailure(): Unit = {
    val proxy = new FaultyProxy(worker)
    try
      Sessions.run(Sessions.shuttle(worker) :+ ("spark.shuttle.workers" -> proxy.address.toString)) { spark =>
        val log = new TaskLog(spark)
        val swallowed = proxy.spoilAll(_.isReply(Kind.FETCH), _.swallow())
        val output = shuffled(pairs(spark), 1, javaSerializer)
        val job = output.countAsync()
        Poll.until("the reducer waits", () => swallowed.get > 0)
        job.cancel()
        Poll.until("the reducer ends", () => log.tasks.exists(_.taskType == "ResultTask"))
        proxy.heal()
        assertEquals(40000L, output.count())
        assertEquals((0, 4), (log.failedAttempts, log.mapsRun))
      }
    finally proxy.close()
  }
}

object LostDataTest {
  // In local mode tasks run in this JVM, and so can reach the test through this.
  private val pendingFault = new AtomicReference[Option[() => Unit]](None)

  def sixShuffles(spark: SparkSession): RDD[_] = cogrouped(spark, partitions = 3)

  private def cogrouped(spark: SparkSession, partitions: Int): RDD[_] =
    new CoGroupedRDD((1 to 6).map(i => pairs(spark, 1000 * i)), new HashPartitioner(partitions))
      .mapValues(_.map(_.map(_.toString).toList.sorted).toList)

  /** Crashes the worker the first time that the partition is computed, before its input is opened. */
  private def crashing(worker: TestWorker, input: RDD[(Int, String)], partition: Int): RDD[(Int, String)] = {
    pendingFault.set(Some(() => worker.crashAndRestart()))
    new RDD[(Int, String)](input) {
      override protected def getPartitions = firstParent[(Int, String)].partitions

      override def compute(split: Partition, context: TaskContext) = {
        if (split.index == partition) {
          pendingFault.getAndSet(None).foreach(_())
        }
        firstParent[(Int, String)].iterator(split, context)
      }
    }
  }

  /** Each attempt sends each value to another partition, and tells Spark that it does. */
  private def indeterminate(spark: SparkSession): RDD[(Int, String)] =
    new MapPartitionsRDD[(Int, String), (Int, String)](
      pairs(spark),
      (_, _, part) => part.map(pair => (Random.nextInt(100), pair._2))
    ) {
      override protected def getOutputDeterministicLevel = DeterministicLevel.INDETERMINATE
    }
}
