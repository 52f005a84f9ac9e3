package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.TestWorker
import org.apache.spark.TaskContext
import org.apache.spark.memory.{MemoryConsumer, MemoryMode}
import org.apache.spark.shuffle.shuttle.Jobs._
import org.junit.jupiter.api.{AfterEach, Test}
import org.junit.jupiter.api.Assertions.assertEquals

/** An operator that asks for memory is in the middle of its work, and would be damaged by a spill of its own. */
class NestedSpillTest {
  private val worker = new TestWorker

  @AfterEach def stop(): Unit = worker.close()

  @Test def writerThatSpillsForAnOperatorNeverMakesThatOperatorSpill(): Unit = {
    val little = Seq("spark.testing.memory" -> (80 << 20).toString, "spark.testing.reservedMemory" -> "0")
    Sessions.run(Sessions.shuttle(worker) ++ little) { spark =>
      val outcomes = spark.sparkContext.collectionAccumulator[(Boolean, Int)]
      // Past the bypass threshold the writer holds objects. Passing them on takes more buffers than it has for free.
      val records = spark.sparkContext.parallelize(0 until 12000, 1).map(i => (i, i.toString * 250))
      val input = records.map { record =>
        if (record._1 == 9000) {
          outcomes.add(NestedSpillTest.takeAllMemory())
        }
        record
      }
      assertEquals(digest(records), digest(shuffled(input, 400, javaSerializer).coalesce(1)))
      assertEquals((true, 0), outcomes.value.get(0))
    }
  }
}

object NestedSpillTest {
  private val StepBytes = 64L << 10

  /** Returns whether the writer gave up its objects, and how often the asker was told to spill for another. */
  private def takeAllMemory(): (Boolean, Int) = {
    val manager = TaskContext.get().taskMemoryManager()
    var nestedSpills = 0
    val operator = new MemoryConsumer(manager, MemoryMode.ON_HEAP) {
      override def spill(size: Long, trigger: MemoryConsumer): Long = {
        if (trigger ne this) {
          nestedSpills += 1
        }
        0
      }
    }
    val held = manager.getMemoryConsumptionForThisTask
    while (operator.acquireMemory(StepBytes) == StepBytes) {}
    operator.freeMemory(operator.getUsed)
    (held > 0 && manager.getMemoryConsumptionForThisTask == 0, nestedSpills)
  }
}
