package org.apache.spark.shuffle.shuttle

import java.util.concurrent.atomic.AtomicBoolean

import scala.collection.concurrent.TrieMap
import scala.reflect.ClassTag
import scala.util.{Failure, Random, Success, Try}

import io.shuttle.testing.{Poll, TestWorker}
import org.apache.spark.{
  BarrierTaskContext,
  FetchFailed,
  OneToOneDependency,
  Partition,
  ShuffleDependency,
  SparkException,
  TaskContext
}
import org.apache.spark.deploy.TwoHostCluster
import org.apache.spark.rdd.{DeterministicLevel, MapPartitionsRDD, RDD}
import org.apache.spark.shuffle.FetchFailedException
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.{col, rand}
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.Assumptions.assumeTrue

/** A worker crashes when some reducers have finished and others have not begun. Old and new output must never mix. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RerunTest {
  import RerunTest._

  private val worker = new TestWorker
  private var spark: SparkSession = start()

  private def start(): SparkSession = Sessions.start(
    Sessions.shuttle(worker) ++ Seq(
      "spark.master" -> "local[3,2]",
      "spark.sql.adaptive.coalescePartitions.enabled" -> "false",
      Settings.BroadcastKey -> "false"
    )
  )

  @AfterEach def everyFaultHasStruck(): Unit = {
    val left = steps.keys.toList
    steps.clear()
    assertEquals(Nil, left)
  }

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  private def numbers: RDD[(Int, Int)] = spark.sparkContext.parallelize(0 until Count, 3).map(i => (i, i))

  private def assertEachOnce(values: Array[Int]): Unit = assertArrayEquals(Array.range(0, Count), values.sorted)

  /** Spark cannot take back a result, so it may give up. It must not go on. */
  private def assertEachOnceOrGivenUp(values: => Array[Int]): Unit = Try(values) match {
    case Success(all) => assertEachOnce(all)
    case Failure(e) => assertTrue(e.isInstanceOf[SparkException] && e.getMessage.contains("indeterminate"), e.toString)
  }

  /** The last of the input's partitions is opened only once the others are done and the worker has crashed. */
  private def crashingLate[T: ClassTag](input: RDD[T]): RDD[T] = {
    val log = new TaskLog(spark)
    val others = input.getNumPartitions - 1
    steps(others) = () => crashAfter(log, others)
    new Stepping(input)
  }

  private def crashAfter(log: TaskLog, tasks: Int): Unit = {
    val stage = TaskContext.get().stageId()
    Poll.until("the other reducers are done", () => log.tasks.count(_.stageId == stage) >= tasks)
    worker.crashAndRestart()
  }

  /** The crash comes in a map stage, which Spark can roll back. */
  private def throughCrash[T: ClassTag](input: RDD[T]): Array[T] = {
    val log = new TaskLog(spark)
    val values = shuffled(crashingLate(input).map((0, _)), 1, javaSerializer).values.collect()
    assertTrue(log.failedAttempts > 0 && worker.fetchedBytes > 0)
    values
  }

  private def ids(frame: DataFrame): RDD[Int] = frame.select(col("id").cast("int")).rdd.map(_.getInt(0))

  @Test def randomKeysAreRolledBack(): Unit =
    assertEachOnce(throughCrash(shuffled(randomKeys(numbers), 4, javaSerializer).values))

  @Test def roundRobinOverAShuffleIsRolledBack(): Unit = {
    val dealt = inAnyOrder(shuffled(numbers, 3, javaSerializer)).values.repartition(4)
    assertEachOnce(throughCrash(dealt))
    assertEachOnceOrGivenUp(crashingLate(dealt).collect())
  }

  @Test def sqlRoundRobinDealsAlikeWhateverTheOrder(): Unit = {
    val unordered = inAnyOrder(shuffled(numbers, 3, javaSerializer))
    val dealt = ids(spark.createDataFrame(unordered).toDF("id", "same").repartition(4))
    assertEachOnce(throughCrash(dealt))
    assertEachOnce(crashingLate(dealt).collect())
  }

  @Test def sqlRandomKeysOverAScanAreDrawnAlike(): Unit =
    assertEachOnce(crashingLate(ids(spark.range(0, Count.toLong, 1, 3).toDF().repartition(4, rand()))).collect())

  /** No Spark knows beforehand that this stage is indeterminate. From 4.1 on, it can find out from the rows. */
  @Test def sqlRandomKeysOverAShuffleAreCaughtByRowChecksums(): Unit = {
    assumeTrue(spark.version >= "4.1")
    val session = spark.newSession()
    session.conf.set("spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch", "true")
    val unordered = session.createDataFrame(inAnyOrder(shuffled(numbers, 3, javaSerializer))).toDF("id", "same")
    assertEachOnce(throughCrash(ids(unordered.repartition(4, rand()))))
  }

  @Test def barrierStageNeverMixesItsAttempts(): Unit = {
    val tagged = numbers.barrier().mapPartitions { part =>
      val task = BarrierTaskContext.get()
      part.map { case (key, value) => (key, (value, task.stageAttemptNumber())) }
    }
    val byReducer = crashingLate(shuffled(tagged, 4, javaSerializer).values).glom().collect()
    assertEachOnce(byReducer.flatten.map(_._1))
    assertEquals(List(Set(0), Set(0), Set(0), Set(1)), byReducer.map(_.map(_._2).toSet).toList)
  }

  @Test def barrierStageWithRandomKeysIsRolledBack(): Unit = {
    val input = randomKeys(numbers.barrier().mapPartitions(part => part))
    assertEachOnce(throughCrash(shuffled(input, 4, javaSerializer).values))
  }

  /** The first fetch failure names the steady shuffle, and so tells Spark nothing of the need to roll back. */
  @Test def indeterminateShuffleThatIsLostWithASteadyOneIsRolledBack(): Unit = {
    def both: RDD[Int] = shuffled(numbers, 4, javaSerializer)
      .zipPartitions(shuffled(randomKeys(numbers), 4, javaSerializer))((_, unsteady) => unsteady.map(_._2))
    assertEachOnce(throughCrash(both))
    assertEachOnceOrGivenUp(crashingLate(both).collect())
  }

  /** Two tasks of one stage fail at once, on different shuffles, and the steady one is found first. */
  @Test def indeterminateShuffleThatIsFoundLostSecondIsRolledBack(): Unit = {
    val log = new TaskLog(spark)
    val crashed = new AtomicBoolean
    steps(1) = () => {
      crashAfter(log, 1)
      crashed.set(true)
    }
    steps(2) = () => Poll.until("the worker has crashed", () => crashed.get)
    steps(FetchHasFailed) = () => Poll.until("the other task has failed", () => log.failedAttempts > 0)
    val output = new TwoInputs(shuffled(numbers, 3, javaSerializer), shuffled(randomKeys(numbers), 3, javaSerializer))
    assertEachOnceOrGivenUp(new Stepping(output).collect())

    val failures = log.tasks.filter(_.stageAttemptId == 0).map(_.reason).collect { case f: FetchFailed => f.shuffleId }
    assertEquals(1, failures.distinct.size, "the tasks name one shuffle")
  }

  /** Both tasks are attempt 0 of their partition, each in its own attempt of the stage. */
  @Test def zombieThatGoesOnPushingIsNotMixedWithItsRetry(): Unit = {
    val log = new TaskLog(spark)
    val (zombieWaits, retryRuns, zombieIsDone) = (new AtomicBoolean, new AtomicBoolean, new AtomicBoolean)
    steps(0) = () => {
      Poll.until("the zombie has read its input", () => zombieWaits.get)
      worker.crashAndRestart()
    }
    steps(Zombie) = () => {
      TaskContext.get().addTaskCompletionListener[Unit](_ => zombieIsDone.set(true))
      zombieWaits.set(true)
      Poll.until("the retry runs", () => retryRuns.get)
    }
    steps(Retry) = () => {
      retryRuns.set(true)
      Poll.until("the zombie has pushed all", () => zombieIsDone.get)
    }
    val tagged = new Stepping(shuffled(numbers, 2, javaSerializer)).mapPartitionsWithIndex { (map, part) =>
      val held = Random.shuffle(part.toList)
      val attempt = TaskContext.get().stageAttemptNumber()
      if (map == 1) {
        takeStep(if (attempt == 0) Zombie else Retry)
      }
      // The two cut their batches at different records.
      held.iterator.map { case (key, value) => (key, (value, map, attempt, "x" * (200 + 100 * attempt) + value)) }
    }
    val output = shuffled(tagged, 1, kryoSerializer).values.collect()
    assertEachOnce(output.map(_._1))
    assertEquals(2, output.map(record => (record._2, record._3)).distinct.length)
    assertEquals(1, log.failedAttempts)
  }

  @Test def eachCrashCostsOneRerunAndNoMore(): Unit = {
    val output = shuffled(numbers, 4, javaSerializer).values
    val log = new TaskLog(spark)
    (1 to 5).foreach(_ => assertEachOnce(crashingLate(output).collect()))
    assertEquals((5, 6 * 3), (log.failedAttempts, log.mapsRun))
  }

  @Test def splitsOfASkewedPartitionFitTogetherAcrossARerun(): Unit = {
    val session = spark.newSession()
    session.conf.set("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "1k")
    session.conf.set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "1k")
    session.conf.set("spark.sql.shuffle.partitions", "3")
    val hot = session.range(0, Count.toLong, 1, 4).selectExpr("id", "id div 1000000 k")
    val joined = hot.join(session.range(0, 20, 1, 1).toDF("k"), "k").queryExecution.toRdd.map(_.getLong(1).toInt)
    val splits = joined.mapPartitionsWithIndex((index, part) => part.take(1).map(_ => index)).collect()
    assertEquals(4, splits.length)

    val log = new TaskLog(spark)
    steps(splits.last) = () => crashAfter(log, joined.getNumPartitions - 1)
    assertEachOnce(new Stepping(joined).collect())
    assertEquals(1, log.failedAttempts)
  }

  /** Spark 4 does this at the end of a query, while another may be reading the same shuffle. */
  @Test def shuffleThatIsRemovedUnderItsReadersIsNotTakenForEmpty(): Unit = {
    val output = shuffled(numbers, 1, javaSerializer)
    val shuffleId = output.dependencies.head.asInstanceOf[ShuffleDependency[_, _, _]].shuffleId
    steps(0) = () => spark.sparkContext.shuffleDriverComponents.removeShuffle(shuffleId, true)
    val failure = assertThrows(classOf[SparkException], () => new Stepping(output).count())
    assertTrue(failure.getMessage.contains(s"Spark has removed shuffle $shuffleId"), failure.getMessage)
    assertEachOnce(output.values.collect())
  }

  @Test def whatTasksGetFromTheDriverDoesNotGrowWithTheStreams(): Unit = {
    val sizes = for ((maps, partitions) <- Seq((1, 1), (20, 5000))) yield {
      val output =
        shuffled(spark.sparkContext.parallelize(0 until 100000, maps).map((_, 0)), partitions, kryoSerializer)
      assertEquals(1, output.take(1).length)
      val handle = output.dependencies.head.asInstanceOf[ShuffleDependency[_, _, _]].shuffleHandle
      javaSerializer.newInstance().serialize(handle.asInstanceOf[ShuttleHandle[_, _, _]].placement).remaining
    }
    assertEquals(sizes.head, sizes.last)
  }

  /** The first attempt of the last map pushes and then stalls, in each run of the stage. */
  @Tag("slow") @Test def speculationBeforeAndAfterTheCrash(): Unit = {
    spark.stop()
    val cluster = new TwoHostCluster
    try
      Sessions.run(Sessions.shuttle(worker) ++ Sessions.speculating(cluster)) { session =>
        val context = session.sparkContext
        Poll.until("both executors run", () => context.getExecutorIds().size == 2)
        val log = new TaskLog(session)
        val output = shuffled(context.parallelize(0 until 800000, 2).map(stallingOnce), 4, kryoSerializer).values
        val firstHalf = context.runJob(output, countByTag _, Seq(0, 1))
        worker.crashAndRestart()
        val secondHalf = context.runJob(output, countByTag _, Seq(2, 3))

        assertEquals(List.fill(4)(Map((0, 0) -> 100000, (1, 1) -> 100000)), (firstHalf ++ secondHalf).toList)
        val wins = log.tasks.filter(task => task.taskType == "ShuffleMapTask" && task.taskInfo.successful)
        assertEquals(2, wins.count(_.taskInfo.speculative))
      }
    finally {
      cluster.close()
      spark = start()
    }
  }
}

object RerunTest {
  private val Count = 6000

  // What tasks do on the test's behalf, each once. They run in this JVM. The key is a partition or one of the below.
  private val steps = TrieMap.empty[Int, () => Unit]
  private val FetchHasFailed = -1
  private val Zombie = -2
  private val Retry = -3

  private def takeStep(key: Int): Unit = steps.remove(key).foreach(_.apply())

  /** Takes a partition's step before it opens its input. */
  private class Stepping[T: ClassTag](input: RDD[T]) extends RDD[T](input) {
    override protected def getPartitions: Array[Partition] = firstParent[T].partitions

    override def compute(split: Partition, context: TaskContext): Iterator[T] = {
      takeStep(split.index)
      firstParent[T].iterator(split, context)
    }
  }

  /** Gives the values of the second input. Only partition 1 opens the first. */
  private class TwoInputs(first: RDD[(Int, Int)], second: RDD[(Int, Int)])
      extends RDD[Int](first.context, Seq(first, second).map(new OneToOneDependency(_))) {
    override protected def getPartitions: Array[Partition] = second.partitions

    override def compute(split: Partition, context: TaskContext): Iterator[Int] = {
      if (split.index == 1) {
        first.iterator(split, context)
      }
      try second.iterator(split, context).map(_._2)
      catch {
        case failure: FetchFailedException =>
          takeStep(FetchHasFailed)
          throw failure
      }
    }
  }

  /** A shuffle's order may change from one read to the next. This makes sure that it does. */
  private def inAnyOrder(input: RDD[(Int, Int)]): RDD[(Int, Int)] =
    input.mapPartitions(part => Random.shuffle(part.toList).iterator)

  /** Each attempt draws other keys, and Spark is told so. */
  private def randomKeys(input: RDD[(Int, Int)]): RDD[(Int, Int)] =
    new MapPartitionsRDD[(Int, Int), (Int, Int)](
      input,
      (_, _, part) => part.map(pair => (Random.nextInt(120), pair._2))
    ) {
      override protected def getOutputDeterministicLevel: DeterministicLevel.Value = DeterministicLevel.INDETERMINATE
    }

  private def stallingOnce(number: Int): (Int, (Int, Int)) = {
    val task = TaskContext.get()
    if (number == 799999 && task.attemptNumber() == 0) {
      Poll.until("the attempt is killed", () => task.isInterrupted())
      task.killTaskIfInterrupted()
    }
    (number, (task.partitionId(), if (task.partitionId() == 1) task.attemptNumber() else 0))
  }

  private def countByTag(tags: Iterator[(Int, Int)]): Map[(Int, Int), Int] =
    tags.foldLeft(Map.empty[(Int, Int), Int])((counts, tag) => counts.updated(tag, counts.getOrElse(tag, 0) + 1))
}
