package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.TestWorker
import org.apache.spark.{Success, TaskContext}
import org.apache.spark.memory.{MemoryConsumer, MemoryMode}
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.sql.SparkSession

import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Two tasks share 24 MiB, and a task that leaks any of it fails. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MemoryPressureTest {
  private val worker = new TestWorker

  private val combine: Job = spark => digest(combined(pairs(spark, 1200000, keys = 250000), kryoSerializer))
  private val buffer: Job = spark => digest(shuffled(pairs(spark, 600000), 250, javaSerializer).coalesce(2).map(_._2))
  // A round-robin repartition sorts each map's rows first.
  private val sortThenWrite: Job = spark =>
    rows(
      table(spark, 1500000).repartition(400).coalesce(2).selectExpr("sum(hash(*))")
    )

  private val expected =
    Sessions.onStock(spark => Seq(combine, buffer, sortThenWrite).map(job => job -> job(spark)).toMap)
  private val spark: SparkSession = Sessions.start(
    Sessions.shuttle(worker) ++ Seq(
      "spark.testing.memory" -> (40 << 20).toString,
      "spark.testing.reservedMemory" -> "0",
      "spark.buffer.pageSize" -> "1m",
      "spark.unsafe.exceptionOnMemoryLeak" -> "true"
    )
  )

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  private def runAndCompare(job: Job): TaskLog = {
    val log = new TaskLog(spark)
    val before = worker.pushedBytes
    assertEquals(expected(job), job(spark))
    assertTrue(worker.pushedBytes > before)
    assertEquals(Nil, log.tasks.map(_.reason).filter(_ != Success).toList)
    log
  }

  private def mapDiskBytes(log: TaskLog): Long =
    log.tasks.filter(_.taskType == "ShuffleMapTask").map(_.taskMetrics.diskBytesSpilled).sum

  @Test def combinerSpillsToShuttle(): Unit = {
    val log = runAndCompare(combine)
    assertTrue(log.sum(_.shuffleWriteMetrics.recordsWritten) > 4 * 250000, "some keys were sent twice by one map")
    assertEquals(0L, mapDiskBytes(log))
  }

  @Test def bufferedObjectsSpillToShuttle(): Unit = assertEquals(0L, mapDiskBytes(runAndCompare(buffer)))

  @Test def writerSharesMemoryWithASort(): Unit = assertTrue(mapDiskBytes(runAndCompare(sortThenWrite)) > 0)

  @Test def writerGivesItsMemoryToItsOwnThreadOnly(): Unit =
    for ((serializer, partitions) <- Seq((kryoSerializer, 400), (javaSerializer, 150), (javaSerializer, 400))) {
      val held = spark.sparkContext.collectionAccumulator[Seq[Long]]
      val input = spark.sparkContext.parallelize(0 until 12000, 1).map { i =>
        if (i == 7000) {
          held.add(MemoryPressureTest.heldUnderPressure())
        }
        (i, i.toString * 250)
      }
      assertEquals(digest(input.coalesce(1)), digest(shuffled(input, partitions, serializer).coalesce(1)))
      val Seq(before, afterOtherThread, afterOwnThread) = held.value.get(1)
      assertTrue(before > 0, "the writer's memory counts")
      assertEquals(before, afterOtherThread)
      assertEquals(0L, afterOwnThread)
    }
}

object MemoryPressureTest {

  /** What the task holds now, after another thread has asked for all memory, and after its own thread has. */
  def heldUnderPressure(): Seq[Long] = {
    val manager = TaskContext.get().taskMemoryManager()
    val rival = new MemoryConsumer(manager, MemoryMode.ON_HEAP) {
      override def spill(size: Long, trigger: MemoryConsumer): Long = 0
    }
    val askForAll: Runnable = () => rival.freeMemory(rival.acquireMemory(1L << 30))
    val before = manager.getMemoryConsumptionForThisTask
    val other = new Thread(askForAll)
    other.start()
    other.join()
    val afterOtherThread = manager.getMemoryConsumptionForThisTask
    askForAll.run()
    Seq(before, afterOtherThread, manager.getMemoryConsumptionForThisTask)
  }
}
