package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.aggregate.SortAggregateExec
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec

/**
 * A query, and what its final plan must have under Shuttle.
 *
 * @param ordered whether the order of its rows is part of the answer
 * @param needs a node that shows that the query exercises what its name says
 */
final case class SortQuery(
    name: String,
    sql: String,
    merges: Int,
    sorts: Int = 0,
    ordered: Boolean = false,
    options: Seq[(String, String)] = Nil,
    needs: SparkPlan => Boolean = _ => true
) {
  def withoutAdaptive: SortQuery =
    copy(name = s"$name, not adaptive", options = options :+ ("spark.sql.adaptive.enabled" -> "false"))

  /** Returns the frame too, whose plan is then final. */
  def run(spark: SparkSession): (DataFrame, Seq[String]) = {
    val session = spark.newSession()
    options.foreach { case (key, value) => session.conf.set(key, value) }
    val frame = session.sql(SortQueries.Tables + sql)
    val rows = frame.collect().map(_.toString).toSeq
    (frame, if (ordered) rows else rows.sorted)
  }
}

object SortQueries {
  val Tables: String = """
    WITH a AS (
      SELECT id, if(id % 97 = 0, null, id * 7919 % 3000 - 500) k, if(id % 7 = 0, null, md5(string(id % 5000))) s
      FROM range(0, 12000, 1, 4)),
    b AS (SELECT id, if(id % 89 = 0, null, id * 31 % 2000 - 1000) k, md5(string(id)) s FROM range(0, 3000, 1, 2)),
    spread AS (SELECT /*+ REPARTITION(k) */ * FROM a WHERE k IS NOT NULL AND s IS NOT NULL)
  """

  private val Reused: SparkPlan => Boolean = _.isInstanceOf[ReusedExchangeExec]

  private def read(kind: AQEShuffleReadExec => Boolean): SparkPlan => Boolean = {
    case node: AQEShuffleReadExec => kind(node)
    case _ => false
  }

  private def join(kind: String): SortQuery = SortQuery(s"$kind join", s"SELECT * FROM a $kind JOIN b ON a.k = b.k", 2)

  private def ranks(order: String): String =
    s"SELECT id, k, s, rank() OVER (PARTITION BY k ORDER BY $order) FROM spread"

  private val Window = SortQuery("window", "SELECT id, lag(s) OVER (PARTITION BY k ORDER BY s DESC, id) FROM a", 1)

  private val OrderBy =
    SortQuery("order by", "SELECT * FROM a ORDER BY s DESC NULLS FIRST, k NULLS LAST, id", 1, ordered = true)

  // The sort under the partial aggregate has no exchange below it.
  private val Aggregate = SortQuery(
    "sort aggregate",
    "SELECT k, max(s), min(s) FROM a GROUP BY k",
    merges = 1,
    sorts = 1,
    needs = _.isInstanceOf[SortAggregateExec]
  )

  private val ReuseWithPrefix =
    SortQuery("reuse with a prefix of the order", s"${ranks("s")} UNION ALL ${ranks("s, id")}", 2, needs = Reused)

  private val ReuseWithOtherOrder = SortQuery(
    "reuse with another order",
    s"${ranks("s")} UNION ALL ${ranks("s DESC")}",
    merges = 1,
    sorts = 1,
    needs = Reused
  )

  private val ReuseWithNoOrder =
    SortQuery("reuse with no order", s"SELECT *, 0 FROM spread UNION ALL ${ranks("s")}", 1, needs = Reused)

  private val Collated = Seq("UTF8_LCASE", "UNICODE_CI_RTRIM").flatMap { collation =>
    val words = s"(SELECT id, collate(if(id % 3 = 0, upper(s), left(s, 3) || ' '), '$collation') w FROM b)"
    Seq(
      SortQuery(s"order by $collation", s"SELECT id FROM $words ORDER BY w DESC, id", 1, ordered = true),
      SortQuery(s"join on $collation", s"SELECT x.id, y.id FROM $words x JOIN $words y USING (w)", 2)
    )
  }

  /** The words start alike, so that Spark's sort gets past the prefixes of their keys and compares them. */
  private def words(collation: String, one: String, other: String): String =
    s"(SELECT id, collate('the same start ' || if(id % 2 = 0, '$one', '$other'), '$collation') w FROM range(20))"

  private val IcuContradictions = Seq(
    SortQuery(
      "join that compares by ICU",
      s"SELECT x.id, y.id FROM ${words("UNICODE", "aß", "äß")} x " +
        s"JOIN ${words("UNICODE", "äß", "zz")} y ON trim(x.w) = trim(y.w)",
      merges = 0,
      sorts = 2
    ),
    SortQuery(
      "window whose groups ICU's keys would mix",
      s"SELECT id, count(*) OVER (PARTITION BY w) FROM ${words("UNICODE_AI", "ss", "ß")}",
      merges = 0,
      sorts = 1
    )
  )

  /** Each way in which adaptive execution changes who reads what. */
  val adaptive: Seq[SortQuery] = Seq(
    join("FULL").copy(
      name = "coalescing",
      options = Seq("spark.sql.shuffle.partitions" -> "50"),
      needs = read(_.hasCoalescedPartition)
    ),
    SortQuery(
      "skew splits",
      "SELECT * FROM (SELECT id, if(id % 10 < 4, 7, k) k, s FROM a) hot JOIN b ON hot.k = b.k",
      merges = 2,
      options = Seq(
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes" -> "20k",
        "spark.sql.adaptive.skewJoin.skewedPartitionFactor" -> "2",
        "spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "20k"
      ),
      needs = read(_.hasSkewedPartition)
    ),
    SortQuery("self-join", "SELECT * FROM a x JOIN a y ON x.k = y.k", 2, needs = Reused),
    ReuseWithOtherOrder,
    ReuseWithNoOrder,
    join("INNER").copy(
      name = "demotion to broadcast",
      merges = 0,
      options = Seq("spark.sql.adaptive.autoBroadcastJoinThreshold" -> "10m"),
      needs = _.isInstanceOf[BroadcastHashJoinExec]
    )
  )

  val operators: Seq[SortQuery] = Seq("INNER", "LEFT", "RIGHT", "LEFT SEMI", "LEFT ANTI").map(join) ++ Seq(
    SortQuery("existence join", "SELECT * FROM a WHERE id < 9 OR EXISTS (SELECT 1 FROM b WHERE a.k = b.k)", 2),
    SortQuery("null-safe join on two keys", "SELECT * FROM a JOIN b ON a.k <=> b.k AND a.id % 2 = b.id % 2", 2),
    join("FULL").copy(name = "join with no generated code", options = Seq("spark.sql.codegen.wholeStage" -> "false")),
    SortQuery("join on doubles", "SELECT a.id, b.id FROM a JOIN b ON a.k * -0.5d = b.k * 0.25d", 2),
    SortQuery(
      "join with an empty side",
      "SELECT * FROM a LEFT JOIN (SELECT * FROM b WHERE s = '') USING (k)",
      2
    ).withoutAdaptive,
    SortQuery("window over all rows", "SELECT id, sum(k) OVER (ORDER BY s, id) FROM a", 1),
    join("INNER").copy(
      name = "demotion to broadcast with local reads",
      merges = 0,
      options = Seq(
        "spark.sql.adaptive.autoBroadcastJoinThreshold" -> "10m",
        "spark.sql.adaptive.localShuffleReader.enabled" -> "true"
      ),
      needs = read(_.isLocalRead)
    ),
    Window,
    OrderBy,
    Aggregate,
    ReuseWithPrefix,
    SortQuery("order by with a limit far away", "SELECT * FROM a ORDER BY k, id LIMIT 7000", 1, ordered = true)
      .copy(options = Seq("spark.sql.execution.topKSortFallbackThreshold" -> "10")),
    SortQuery(
      "order by computed and nested keys",
      "SELECT id FROM a ORDER BY array(k % 3, k % 5) DESC, struct(k / 7, s), cast(id AS decimal(30, 2)) * -1",
      merges = 1,
      ordered = true
    ),
    SortQuery(
      "keys renamed above the exchange",
      "SELECT id AS k, k AS id, length(s) FROM (SELECT /*+ REPARTITION(1) */ * FROM a) SORT BY id DESC, k",
      merges = 1,
      ordered = true
    ),
    SortQuery("round robin", "SELECT k FROM (SELECT /*+ REPARTITION(1) */ * FROM a) SORT BY k", 1, ordered = true),
    SortQuery("joins in one task", "SELECT /*+ COALESCE(1) */ * FROM a JOIN b ON a.k = b.k", 2).withoutAdaptive
  ) ++ Seq(join("FULL"), Window, OrderBy, Aggregate, ReuseWithPrefix, ReuseWithOtherOrder, ReuseWithNoOrder)
    .map(_.withoutAdaptive) ++ onSpark4(Collated)

  /** These must keep Spark's sort. */
  val refused: Seq[SortQuery] = Seq(
    SortQuery("switch", "SELECT * FROM a ORDER BY s, id", 0, 1, true, Seq("spark.shuttle.sort.enabled" -> "false")),
    SortQuery("key with a subquery", "SELECT * FROM a JOIN b ON a.k + (SELECT max(id) FROM b) = b.k + 2999", 1, 1),
    SortQuery(
      "projection that depends on the order of rows",
      "SELECT id, monotonically_increasing_id() " +
        "FROM (SELECT /*+ REPARTITION(1) */ * FROM range(0, 99, 1, 1)) SORT BY id DESC",
      merges = 0,
      sorts = 1
    ),
    // The first key has no ties, so stock Spark never divides.
    SortQuery(
      "key that would fail",
      "SELECT * FROM a DISTRIBUTE BY k SORT BY id, 1 / (id - 5)",
      merges = 0,
      sorts = 1,
      options = Seq("spark.sql.ansi.enabled" -> "true")
    )
  ) ++ onSpark4(IcuContradictions)

  private def onSpark4(queries: Seq[SortQuery]): Seq[SortQuery] = if (SPARK_VERSION.startsWith("3.")) Nil else queries
}
