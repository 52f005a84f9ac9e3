package org.apache.spark.shuffle.shuttle.broadcast

import java.nio.file.Path

import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.broadcast.Joins.withOptions
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class SelectivityTest {
  @Test def guessesFromFiltersThatTheEstimateHasNotSeen(@TempDir directory: Path): Unit = Sessions.run(Nil) { spark =>
    val files = directory.resolve("sales").toString
    spark.range(100).selectExpr("id a", "id b", "string(id) name", "id % 2 day").write.partitionBy("day").parquet(files)
    spark.read.parquet(files).createTempView("sales")
    def guess(sql: String) = Selectivity.of(spark.sql(s"SELECT * FROM $sql").queryExecution.optimizedPlan)

    val others = "(SELECT id a FROM range(100) WHERE string(id) LIKE '1%')"
    val expected = Seq(
      "sales WHERE a IS NOT NULL AND b <> 1" -> 1.0,
      "sales WHERE a = 1 AND name LIKE '%x%'" -> 0.01,
      "sales WHERE a = 1 OR b IN (1, 2)" -> 0.3,
      "sales WHERE a BETWEEN 1 AND 9" -> 0.25,
      "sales WHERE a > 1 AND b < 9" -> 1.0 / 9,
      "sales WHERE day = 1" -> 1.0,
      "sales WHERE day > 0 AND a = 1" -> 0.1,
      s"sales JOIN $others o ON b + 1 = hash(o.a) WHERE name = 'x'" -> 0.01,
      s"sales ANTI JOIN $others o ON b = o.a" -> 1.0,
      s"sales LEFT JOIN $others o ON b = o.a" -> 1.0
    )
    for ((sql, share) <- expected) {
      assertEquals(share, guess(sql), 1e-9, sql)
    }
    assertEquals(1.0, withOptions(spark, Seq("spark.sql.cbo.enabled" -> "true"))(guess("sales WHERE a = 1")))
  }
}
