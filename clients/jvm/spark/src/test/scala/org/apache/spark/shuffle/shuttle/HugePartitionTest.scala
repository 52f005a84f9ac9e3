package org.apache.spark.shuffle.shuttle

import io.shuttle.testing.TestWorker
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

class HugePartitionTest {
  private val worker = new TestWorker

  @AfterEach def stop(): Unit = worker.close()

  @Test def oneStreamOfMoreThanTwoGibibytes(): Unit = {
    def job(spark: SparkSession): (Long, Long) = {
      val input = spark.range(0, 230000, 1, 1).selectExpr("id", "repeat(lpad(string(id), 1000, 'x'), 10) s")
      Jobs.digest(input.repartition(1).queryExecution.toRdd.map(_.hashCode))
    }
    val expected = Sessions.onStock(job)
    assertEquals(expected, Sessions.run(Sessions.shuttle(worker) :+ ("spark.shuffle.compress" -> "false"))(job))
    assertTrue(worker.fetchedBytes > Int.MaxValue)
  }
}
