package org.apache.spark.shuffle.shuttle.exchange

import java.nio.file.Path
import java.util.Arrays

import scala.util.Random

import io.shuttle.testing.TestWorker
import org.apache.spark.SparkEnv
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.broadcast.Joins.withOptions
import org.apache.spark.shuffle.shuttle.sort.{KeyColumn, KeyEncoder, KeyOrder, Plans}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.types.{BinaryType, DataType}
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** A tuned exchange gives the rows and the balance of Spark's own, for less work. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TunedExchangeTest {
  private val Rows = 20000L
  private val NoCoalescing = "spark.sql.adaptive.coalescePartitions.enabled" -> "false"

  private val worker = new TestWorker
  private val spark = Sessions.start(Sessions.shuttle(worker) ++ Sessions.StrictKryo)

  private val table = spark.sql(
    s"""SELECT id, concat('https://example.com/', nullif(hash(id) % 5000, 7)) url, rand(1) - 0.5 score
      |FROM range(0, $Rows, 1, 3)""".stripMargin
  )

  @AfterAll def stop(): Unit = {
    spark.stop()
    worker.close()
  }

  private def tuned(frame: DataFrame) = Plans.nodes(frame).collect { case exchange: TunedExchange => exchange }

  @Test def aRowGoesAfterEveryBoundBelowItsKey(): Unit = {
    val random = new Random(1)
    val order = KeyOrder(Seq(KeyColumn(BoundReference(0, BinaryType, true), ascending = true, nullsFirst = false)))
    val toRow = UnsafeProjection.create(Array[DataType](BinaryType))
    val encoder = new KeyEncoder(order)
    def randomRow() = toRow(InternalRow(Array.fill(random.nextInt(12))((random.nextInt(2) * 0xfd + 2).toByte)))

    for (count <- 0 to 70) {
      val bounds = Array.fill(count)(encoder.encode(randomRow()).toArray).sortWith(Arrays.compareUnsigned(_, _) < 0)
      val range = RangeOfRow(order, bounds)
      for (_ <- 0 until 200) {
        val row = randomRow()
        val key = encoder.encode(row).toArray
        assertEquals(bounds.count(Arrays.compareUnsigned(_, key) < 0), range.eval(row))
      }
    }
  }

  @Test def rangesAreOrderedAndEven(@TempDir directory: Path): Unit = {
    val files = directory.resolve("table").toString
    table.write.parquet(files)
    spark.read.parquet(files).createOrReplaceTempView("files")
    table.createOrReplaceTempView("generated")

    withOptions(spark, Seq(NoCoalescing, "spark.sql.shuffle.partitions" -> "10")) {
      for (source <- Seq("files", "generated"); order <- Seq("url DESC NULLS FIRST, id", "-score", "score, url, id")) {
        val sql = s"SELECT * FROM $source WHERE id % 10 > 0 ORDER BY $order"
        val frame = spark.sql(sql)
        val expected = withOptions(spark, Seq("spark.shuttle.sort.enabled" -> "false"))(spark.sql(sql).collect())
        val pushed = worker.pushedBytes
        assertEquals(expected.toSeq, frame.collect().toSeq, sql)

        val Seq(exchange) = tuned(frame): @unchecked
        assertEquals(exchange.metrics("shuffleBytesWritten").value, worker.pushedBytes - pushed)
        val sizes = frame.queryExecution.toRdd.mapPartitions(rows => Iterator(rows.size)).collect()
        assertTrue(sizes.length == 10 && sizes.max < Rows / 5, s"$sql: ${sizes.toSeq}")
        assertTrue(exchange.toJSON.contains("RangePartitioning"))
        for (scan <- exchange.collect { case scan: FileSourceScanExec => scan }) {
          val passes = if (order == "score, url, id") 2 else 1
          assertEquals(passes * Rows, scan.metrics("numOutputRows").value, s"Whole rows were read to sample: $sql")
        }
      }
    }
  }

  @Test def onlyRowsThatReachTheExchangeAreSampled(@TempDir directory: Path): Unit = {
    val files = directory.resolve("table").toString
    table.write.parquet(files)
    spark.read.parquet(files).createOrReplaceTempView("files")

    withOptions(spark, Seq(NoCoalescing, "spark.sql.ansi.enabled" -> "true", "spark.sql.shuffle.partitions" -> "4")) {
      val withoutZero = spark.sql("SELECT * FROM files WHERE id IN (SELECT id FROM range(1, 100)) ORDER BY 1 / id")
      assertEquals(99L.to(1L, -1L), withoutZero.collect().map(_.getLong(0)).toSeq)

      val union = spark.sql("SELECT * FROM files WHERE id < 9 UNION ALL SELECT * FROM files ORDER BY id")
      assertTrue(union.rdd.glom().map(_.length).max() < Rows / 2)
    }
  }

  @Test def oneInputPartitionHasNearlyAllRows(): Unit =
    withOptions(spark, Seq(NoCoalescing, "spark.sql.shuffle.partitions" -> "20")) {
      val crumbs = spark.range(-100, 0, 1, 100)
      val lists = withOptions(spark, Seq("spark.sql.execution.rangeExchange.sampleSizePerPartition" -> "50")) {
        crumbs.union(spark.range(0, Rows, 1, 1)).orderBy("id").rdd.map(_.toLong).glom().map(_.mkString(" ")).collect()
      }
      val sorted = lists.map(_.split(' ').map(_.toLong))
      assertEquals(-100L.until(Rows), sorted.flatten.toSeq)
      assertTrue(sorted.length == 20 && sorted.forall(_.length < 1.5 * Rows / 20), sorted.map(_.length).mkString(" "))
    }

  @Test def nothingToSort(): Unit =
    assertEquals(0, table.where("score > 2").orderBy("url").collect().length)

  @Test def tasksDoNotCarryTheListOfPartitions(): Unit = {
    val frame = table.repartition(600, table("url"))
    val fetched = worker.fetchedBytes
    assertEquals(table.collect().toSet, frame.collect().toSet)
    assertTrue(worker.fetchedBytes - fetched > Rows)

    val Seq(exchange) = tuned(frame): @unchecked
    val output = exchange.execute()
    val serializer = SparkEnv.get.closureSerializer.newInstance()
    val ownBytes = serializer.serialize(output).limit() - serializer.serialize(output.dependencies.head).limit()
    assertEquals(600, output.getNumPartitions)
    assertTrue(ownBytes < 600 * 4 + 6000, s"$ownBytes bytes")
    assertEquals(Rows, exchange.metrics("recordsRead").value)
    assertEquals(Seq(600), spark.range(1).rdd.map(_ => output.getNumPartitions).collect().toSeq)
  }
}
