package org.apache.spark.shuffle.shuttle.sort

import io.shuttle.testing.TestWorker
import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.sort.MergedRows.{RawBytes, SortedBytes}
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.PartialReducerPartitionSpec
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._

/** Each of the tasks that share a skewed partition must fetch little more than its own maps' part of the runs. */
@Tag("slow")
class SkewedSortTest {
  private val worker = new TestWorker("4GiB")

  @AfterEach def stop(): Unit = worker.close()

  /** 2 GB of rows that barely compress, nine in ten of them with one key. */
  private def join(spark: SparkSession): DataFrame = {
    val noise = (1 to 60).map(seed => s"xxhash64(id, $seed)").mkString("array(", ", ", ") noise")
    val hot = spark.range(0, 4000000, 1, 40).selectExpr("if(id % 10 < 9, 7, id % 10000) k", noise)
    hot.join(spark.range(0, 10000, 1, 2).toDF("k"), "k")
  }

  private def digest(frame: DataFrame): Long = frame.queryExecution.toRdd.map(_.hashCode.toLong).fold(0L)(_ + _)

  @Test def splitsFetchLittleMoreThanTheRuns(): Unit = {
    val expected = Sessions.onStock(spark => digest(join(spark)))
    Sessions.run(Sessions.shuttle(worker)) { spark =>
      val frame = join(spark)
      assertEquals(expected, digest(frame))
      assertEquals((2, 0), (Plans.merges(frame).size, Plans.sorts(frame)))

      val specs = Plans.nodes(frame).collect { case read: AQEShuffleReadExec => read.partitionSpecs }.flatten
      val splits = specs.count(_.isInstanceOf[PartialReducerPartitionSpec])
      val (sorted, raw) = (Plans.metric(frame, SortedBytes), Plans.metric(frame, RawBytes))
      // The rows barely compress, so the runs are no smaller than the pushes.
      val ratio = worker.fetchedBytes.toDouble / worker.pushedBytes
      val figures =
        f"$splits splits, $sorted bytes sorted, $raw raw; fetched $ratio%.3f times ${worker.pushedBytes} bytes"
      println(figures)
      assertTrue(splits >= 10 && sorted > 9 * raw && sorted + raw > 2e9 && ratio <= 1.5, figures)
    }
  }
}
