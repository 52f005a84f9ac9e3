package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.shuffle.shuttle.Sessions
import org.apache.spark.shuffle.shuttle.sort.MergedRows.{RawBytes, SortedBytes}
import org.apache.spark.shuffle.shuttle.sort.SortQueries._
import org.apache.spark.sql.SparkSession
import org.junit.jupiter.api._
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.ValueSource

/** Holds queries to stock Spark's rows, with none, about half and all of the data sorted by the workers. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SortedAnswersTest {
  private val expected = Sessions.onStock { spark =>
    // The rows do not depend on a query's options, so one run serves all its variants.
    (adaptive ++ operators ++ refused).groupBy(_.sql).map { case (sql, queries) => sql -> queries.head.run(spark)._2 }
  }

  @Test def everyQueryWithHalfSorted(): Unit = compare(Share.Half, adaptive ++ operators ++ refused)

  @ParameterizedTest @ValueSource(strings = Array("Nothing", "All"))
  def adaptiveQueries(share: String): Unit = compare(Share.named(share), adaptive)

  @Tag("slow") @ParameterizedTest @ValueSource(strings = Array("Nothing", "All"))
  def otherQueries(share: String): Unit = compare(Share.named(share), operators)

  private def compare(share: Share, queries: Seq[SortQuery]): Unit = {
    val workers = share.startWorkers()
    try
      Sessions.run(Sessions.shuttle(workers: _*)) { spark =>
        val (sorted, raw) = queries.map(check(spark, _, () => workers.map(_.sortedBytes).sum, share)).unzip
        share.check(sorted.sum, raw.sum)
      }
    finally workers.foreach(_.close())
  }

  /** Returns the bytes that came sorted and raw. */
  private def check(spark: SparkSession, query: SortQuery, sortedByWorkers: () => Long, share: Share): (Long, Long) = {
    val before = sortedByWorkers()
    val (frame, rows) = query.run(spark)
    val context = s"${query.name}\n${frame.queryExecution.executedPlan}"
    assertTrue(rows.nonEmpty && rows == expected(query.sql), s"The rows differ from stock Spark's: $context")
    assertEquals((query.merges, query.sorts), (Plans.merges(frame).size, Plans.sorts(frame)), context)
    assertTrue(Plans.nodes(frame).exists(query.needs), context)
    if (share != Share.Half) {
      assertEquals(share == Share.All, sortedByWorkers() > before, context)
    }
    (Plans.metric(frame, SortedBytes), Plans.metric(frame, RawBytes))
  }
}
