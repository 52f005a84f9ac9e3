package org.apache.spark.shuffle.shuttle.broadcast

import java.nio.file.Path

import io.shuttle.testing.TestWorker
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.broadcast.Joins._
import org.apache.spark.shuffle.shuttle.sort.Plans
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.io.TempDir

/** Dynamic partition pruning, from a side that is tiny, on the workers, unrepeatable or too large. */
class PruningTest {
  private val Days = "(SELECT int(id % 10) day, id % 3 shop, string(id) name FROM range(0, 3000, 1, 2))"
  private val Chosen = s"(SELECT * FROM $Days WHERE name LIKE '%3' OR name LIKE '%4')"

  private val Direct = s"SELECT * FROM sales JOIN $Chosen d USING (day)"
  private val TwoKeys = s"SELECT * FROM sales JOIN $Chosen d USING (shop, day)"
  private val BelowExchange = s"SELECT * FROM (SELECT * FROM sales DISTRIBUTE BY amount) JOIN $Chosen d USING (day)"
  private val Limited = s"SELECT * FROM sales JOIN (SELECT * FROM $Chosen ORDER BY name LIMIT 9) d USING (day)"
  private val TooManyKeys =
    "SELECT amount FROM sales s LEFT SEMI JOIN (SELECT concat(repeat('0', int(id DIV 10) % 5000), id) k " +
      "FROM range(0, 30000, 1, 2) WHERE string(id) NOT LIKE '%3') d ON string(s.day) = d.k"

  private val OnlyInBroadcast = "spark.sql.optimizer.dynamicPartitionPruning.reuseBroadcastOnly"

  private val worker = new TestWorker

  @AfterEach def stop(): Unit = worker.close()

  @Test def prunesAsStockSparkDoes(@TempDir directory: Path): Unit = {
    val path = directory.resolve("sales").toString
    val queries = Seq(Direct, TwoKeys, BelowExchange, Limited, TooManyKeys)
    val stock = Sessions.run(Seq(Threshold -> "10m")) { spark =>
      val sales = spark.range(0, 500, 1, 1).selectExpr("int(id % 10) day", "id % 3 shop", "id amount", "rand(1) noise")
      sales.selectExpr("*", "sha2(string(noise), 512) note").write.partitionBy("day").parquet(path)
      spark.read.parquet(path).createTempView("sales")
      queries.map(sql => sql -> outcome(digestOf(spark, hinted(sql)))).toMap
    }
    assertEquals(Seq(2L, 2L, 2L, 2L), queries.take(4).map(stock(_)._2))

    Sessions.run(Sessions.shuttle(worker) ++ Sessions.StrictKryo :+ (Threshold -> "10m")) { spark =>
      spark.read.parquet(path).createTempView("sales")
      for ((threshold, kind) <- Seq("10m" -> "tiny", "1" -> "broadcast"); sql <- queries.take(3)) {
        val frame = withOptions(spark, Seq(Threshold -> threshold))(check(spark, sql, stock(sql)))
        val plan = frame.queryExecution.executedPlan.toString
        assertEquals(Seq(kind), kinds(frame), plan)
        assertEquals(if (sql == BelowExchange) 700L else 600L, rowsShuffled(frame), plan)
      }
      for ((setting, partitions) <- Seq(OnlyInBroadcast -> 2L, "spark.sql.exchange.reuse" -> 10L)) {
        val frame = withOptions(spark, Seq(setting -> "false"))(check(spark, Direct, (stock(Direct)._1, partitions)))
        assertEquals(600L, rowsShuffled(frame), s"The side must run once without $setting")
      }
      assertTrue(kinds(check(spark, Limited, stock(Limited))).contains("spark broadcast"))
      check(spark, TooManyKeys, (stock(TooManyKeys)._1, 10L))
    }
  }

  private def hinted(sql: String): String = sql.replaceFirst("SELECT", "SELECT /*+ BROADCAST(d) */")

  private def check(spark: SparkSession, sql: String, expected: (String, Long)): DataFrame = {
    val frame = digestOf(spark, hinted(sql))
    assertEquals(expected, outcome(frame), () => frame.queryExecution.executedPlan.toString)
    frame
  }

  /** The digest, and the count of partitions read. */
  private def outcome(frame: DataFrame): (String, Long) = {
    val digest = frame.collect().head.toString
    (
      digest,
      Plans.nodes(frame).collectFirst { case scan: FileSourceScanExec => scan.metrics("numPartitions").value }.get
    )
  }
}
