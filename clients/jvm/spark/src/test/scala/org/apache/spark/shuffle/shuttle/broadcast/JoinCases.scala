package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.shuffle.shuttle.Sessions.Options
import org.apache.spark.shuffle.shuttle.broadcast.Joins._

/**
 * A query, and what must become of it on a `SmallExecutor`.
 *
 * @param reason a part of what the plan must say
 * @param shuffled the rows that its joins may shuffle
 */
final case class JoinCase(
    name: String,
    sql: String,
    kinds: Seq[String],
    reason: String = "",
    shuffled: Option[Long] = None,
    options: Options = Nil
) {
  override def toString: String = name
}

object JoinCases {
  private val Fits = uneven(70000)
  private val TooLarge = uneven(150000)
  private val Probe = table(200000)

  /** One long row would make every slot long, so it takes the memory of Spark's relation. */
  private def uneven(rows: Int) = s"(SELECT k, if(k = 1, repeat(v, 400), v) v FROM ${table(rows)})"

  /** Spark expects 100 rows. */
  private def underestimated(rows: Int) =
    s"(SELECT id * ${rows / 100} + n k, repeat(string(n), if(id + n = 1, 400, 1)) v " +
      s"FROM range(100) LATERAL VIEW explode(sequence(1, ${rows / 100})) AS n)"

  /** One key has most of the rows, which are all alike and so take next to nothing once compressed. */
  private val Skewed = "(SELECT if(id < 10000, id, 0) k, repeat('x', 40 + int(id % 1)) v FROM range(0, 150000, 1, 2))"

  private val WithNull = s"(SELECT nullif(k, 7) k FROM $Probe)"

  private val ManyPartitions = Seq("spark.sql.shuffle.partitions" -> "16")
  private val TwoPartitions = Seq("spark.sql.shuffle.partitions" -> "2")

  private def join(build: String, hint: String = "") =
    s"SELECT $hint a.*, b.v w FROM $Probe a JOIN $build b ON a.k = b.k"

  private def filtered(larger: String, condition: String) =
    s"SELECT * FROM (SELECT * FROM $larger WHERE $condition) JOIN $Fits USING (k)"

  private def againInSubquery(build: String) =
    s"${join(build)} WHERE hash(a.v, b.v) < (SELECT avg(hash(c.v, d.v)) FROM ${table(210000)} c JOIN $build d USING (k))"

  /** Has one row, if both readers see the same run of `drawn`. */
  private val DrawnOnce =
    s"WITH drawn AS (SELECT java_method('java.util.UUID', 'randomUUID') u FROM (${join(TooLarge)}) " +
      "WHERE hash(k, v, w) % 100 = 0) SELECT 1 FROM drawn WHERE u = (SELECT max(u) FROM drawn)"

  val all: Seq[JoinCase] = Seq(
    JoinCase("broadcast", join(Fits), Seq("broadcast"), "70000 rows and 2.1 MiB, and needs 12.0 MiB", Some(70000)),
    JoinCase("dense keys need less", join(table(150000)), Seq("broadcast"), "needs 11.5 MiB", Some(150000)),
    JoinCase(
      "the side that was held back is smaller",
      s"SELECT * FROM (SELECT * FROM $Probe WHERE v RLIKE '^1[01]') a JOIN $TooLarge b USING (k)",
      Seq("hash"),
      "held back",
      options = TwoPartitions
    ),
    JoinCase("the larger side has a filter", filtered(Probe, "v = '7'"), Seq("tiny"), shuffled = Some(200)),
    JoinCase("its filter is weak", filtered(Probe, "v > '0'"), Seq("broadcast"), shuffled = Some(70000)),
    JoinCase(
      "its filter drops nothing after all",
      filtered(uneven(200000), "v LIKE '%_%'"),
      Seq("merge"),
      "200000 rows",
      Some(270000),
      TwoPartitions
    ),
    JoinCase(
      "it would fit, but leave the work to the other side's tasks",
      s"SELECT * FROM (SELECT * FROM ${table(150000)} WHERE v LIKE '%_%' AND v LIKE '_%') JOIN ${table(20000)} USING (k)",
      Seq("hash"),
      shuffled = Some(170000),
      options = ManyPartitions
    ),
    JoinCase(
      "both sides are aggregated on the keys in another order",
      s"SELECT * FROM (SELECT DISTINCT k, v FROM $Fits) JOIN (SELECT DISTINCT k, v FROM $Probe) USING (v, k)",
      Seq("spark merge"),
      shuffled = Some(270000)
    ),
    JoinCase(
      "it is too large to gamble on",
      filtered(table(1200000), "v LIKE '7%' AND v LIKE '%7'"),
      Seq("broadcast"),
      shuffled = Some(70000)
    ),
    JoinCase(
      "the other side is aggregated on one of two keys",
      s"SELECT * FROM $Fits JOIN (SELECT k, max(v) v FROM ${table(600000)} GROUP BY k) USING (k, v)",
      Seq("broadcast"),
      "70000 rows",
      options = Seq("spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "64m")
    ),
    JoinCase("hash", join(TooLarge), Seq("hash"), "over the 16.0 MiB", Some(350000), ManyPartitions),
    JoinCase("merge", join(TooLarge), Seq("merge"), "over the 4.0 MiB", Some(350000), TwoPartitions),
    JoinCase("hidden skew", join(Skewed), Seq("merge"), options = ManyPartitions),
    JoinCase(
      "coalescing would overfill a task",
      join(TooLarge),
      Seq("merge"),
      options = ManyPartitions :+ ("spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "64m")
    ),
    JoinCase("under a coalesce", join(TooLarge, "/*+ COALESCE(1) */"), Seq("merge"), "many", options = ManyPartitions),
    JoinCase(
      "under a union",
      s"${join(TooLarge)} UNION ALL ${join(TooLarge)}",
      Seq("merge", "merge"),
      "many",
      options = ManyPartitions
    ),
    JoinCase("non-deterministic WITH clause", DrawnOnce, Seq("spark merge"), options = ManyPartitions),
    JoinCase(
      "adaptive execution prefers a hash join",
      join(table(2)),
      Seq("tiny"),
      options = ManyPartitions :+ ("spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold" -> "64m")
    ),
    JoinCase("estimate too high", join(s"(SELECT * FROM $TooLarge WHERE v = '7')"), Seq("tiny"), "tiny", Some(150)),
    JoinCase("estimate too low", join(underestimated(50000)), Seq("broadcast"), shuffled = Some(50000)),
    JoinCase("estimate far too low", join(underestimated(150000)), Seq("hash"), options = ManyPartitions),
    JoinCase("provably tiny", join("(SELECT id k, id v FROM range(100))"), Seq("spark broadcast"), shuffled = Some(0)),
    JoinCase("broadcast hint", join(TooLarge, "/*+ BROADCAST(b) */"), Seq("broadcast"), shuffled = Some(150000)),
    JoinCase(
      "hint past all memory",
      join(uneven(300000), "/*+ BROADCAST(b) */"),
      Seq("merge"),
      options = TwoPartitions
    ),
    JoinCase("merge hint", join(Fits, "/*+ MERGE(b) */"), Seq("spark merge")),
    JoinCase("hash hint", join(Fits, "/*+ SHUFFLE_HASH(b) */"), Seq("spark hash")),
    JoinCase("no threshold", join(Fits), Seq("spark merge"), options = Seq(Threshold -> "-1")),
    JoinCase("switch", join(Fits), Seq("spark merge"), options = Seq("spark.shuttle.broadcast.enabled" -> " False")),
    JoinCase("not adaptive", join(Fits), Seq("spark merge"), options = Seq("spark.sql.adaptive.enabled" -> "false")),
    JoinCase("no reuse", join(Fits), Seq("broadcast"), options = Seq("spark.sql.exchange.reuse" -> "false")),
    JoinCase("no codegen", join(Fits), Seq("broadcast"), options = Seq("spark.sql.codegen.wholeStage" -> "false")),
    JoinCase("nested loop", s"SELECT * FROM $Fits a JOIN ${table(3)} b ON a.k < b.k", Seq("spark broadcast")),
    JoinCase(
      "one budget",
      s"SELECT * FROM $Probe a JOIN $Fits b USING (k) JOIN ${uneven(70001)} c ON a.k + 1 = c.k",
      Seq("broadcast", "hash"),
      "over the 4.0 MiB that an executor has left",
      options = ManyPartitions
    ),
    JoinCase(
      "used twice",
      s"SELECT * FROM $Probe a JOIN $Fits b USING (k) JOIN $Fits c ON a.k + 1 = c.k",
      Seq("broadcast", "broadcast"),
      shuffled = Some(70000)
    ),
    JoinCase("again in a subquery", againInSubquery(Fits), Seq("broadcast", "broadcast"), shuffled = Some(70000)),
    JoinCase(
      "too large again in a subquery",
      againInSubquery(TooLarge),
      Seq("merge", "merge"),
      options = TwoPartitions
    ),
    JoinCase("aggregated on the key", join(s"(SELECT k, max(v) v FROM $Fits GROUP BY k)"), Seq("broadcast")),
    JoinCase(
      "distributed by the key",
      join(s"(SELECT * FROM $Fits DISTRIBUTE BY k)"),
      Seq("broadcast"),
      "",
      Some(70000)
    ),
    JoinCase("in", s"SELECT * FROM $Probe WHERE k IN (SELECT k FROM $Fits)", Seq("broadcast"), shuffled = Some(70000)),
    JoinCase("not in", s"SELECT * FROM $WithNull WHERE k NOT IN (SELECT k FROM $Fits)", Seq("broadcast")),
    JoinCase(
      "not in, with a null",
      s"SELECT * FROM $Probe WHERE k NOT IN (SELECT nullif(k, 7) FROM $Fits)",
      Seq("broadcast")
    ),
    JoinCase(
      "not in too large",
      s"SELECT * FROM $WithNull WHERE k NOT IN (SELECT k + 8 FROM $TooLarge)",
      Seq("merge"),
      options = TwoPartitions
    ),
    JoinCase("not in too large, with a null", s"SELECT * FROM $Fits WHERE k NOT IN $WithNull", Nil, "has a null key")
  )
}
