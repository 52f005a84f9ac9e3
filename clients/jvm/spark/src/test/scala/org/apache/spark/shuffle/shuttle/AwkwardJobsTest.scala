package org.apache.spark.shuffle.shuttle

import java.lang.management.ManagementFactory

import io.shuttle.testing.TestWorker
import org.apache.spark.shuffle.shuttle.Jobs._
import org.apache.spark.sql.{Encoders, SparkSession}
import org.apache.spark.sql.functions.col
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Jobs that lean on what stock Spark happens to do. Tasks have 60 MB, and the small worker leaves all runs raw. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AwkwardJobsTest {
  private val worker = new TestWorker("32MiB", "--sort-run", "0")
  private val spark: SparkSession = Sessions.start(
    Sessions.shuttle(worker) ++ Seq("spark.testing.memory" -> "100000000", "spark.testing.reservedMemory" -> "0")
  )

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  @Test def limitTakesTheFirstRowsOfSortedPartitions(): Unit = {
    val encoder = Encoders.tuple(Encoders.scalaLong, Encoders.STRING)
    val sorted = spark.sql("select id, concat(uuid(), uuid(), uuid()) from range(0, 400000, 1, 4)").as(encoder)
    val limited = sorted.map(identity[(Long, String)] _)(encoder).limit(90000)
    assertEquals(Seq("[89999,108]"), rows(limited.selectExpr("max(_1)", "max(length(_2))")))
  }

  @Test def aHugeRowWithALongKeyGetsMemoryFromTheShortKeys(): Unit = {
    val last = "id = 219999"
    val frame = spark.sql(
      s"select if($last, 'a long sort key', cast(id % 1000 as string)) k, repeat('x', if($last, 30000000, 100)) v " +
        "from range(0, 220000, 1, 1)"
    )
    assertEquals(220000L, frame.repartition(1, col("k")).sortWithinPartitions("k").queryExecution.toRdd.count())
  }

  @Test def finishedReadsDoNotStayOnTheHeap(): Unit = {
    val reads = 1500
    val inner = shuffled(pairs(spark, 3000).coalesce(1), 1, kryoSerializer)
    val heaps = spark.sparkContext.parallelize(0 until reads, 1).cartesian(inner).mapPartitions { pairs =>
      def heapBytes(): Long = {
        System.gc()
        ManagementFactory.getMemoryMXBean.getHeapMemoryUsage.getUsed
      }
      val before = heapBytes()
      Iterator(pairs.size.toLong, heapBytes() - before)
    }
    val Array(count, growth) = heaps.collect()
    assertEquals(reads * 3000L, count)
    assertTrue(growth < (20 << 20), s"the heap grew by $growth bytes")
  }

  @Test def aMistypedSwitchIsNamedAndCanBeMendedInSql(): Unit = {
    val session = spark.newSession()
    def query(): Seq[String] = rows(session.sql("select id from range(3) order by id % 2"))
    session.sql("SET spark.shuttle.sort.enabled=perhaps")
    val failure = assertThrows(classOf[Exception], () => query())
    assertTrue(failure.getMessage.contains("spark.shuttle.sort.enabled"), failure.getMessage)
    session.sql("SET spark.shuttle.sort.enabled=true").collect()
    assertEquals(Seq("[0]", "[1]", "[2]"), query())
  }
}
