package org.apache.spark.shuffle.shuttle.broadcast

import scala.util.Random

import org.apache.spark.sql.SparkSession

/** Makes joins of every type over small tables with null, duplicate and unique keys of many types. */
final class RandomJoins(seed: Long) {
  import RandomJoins._

  private val random = new Random(seed)

  def next(): String = random.nextInt(10) match {
    case 0 | 1 | 2 | 3 => join(side(), side())
    case 4 | 5 => join(s"(${join(side(), side())})", side())
    case 6 => join(side(), s"(${join(side(), side())})")
    case _ => subquery()
  }

  private def pick[T](choices: T*): T = choices(random.nextInt(choices.size))

  private def key(): String = pick(Keys: _*)

  private def side(): String = {
    val table = pick("small", "medium", "medium", "large")
    val column = key()
    val others = Columns.filter(_ != column).map(other => s"max($other) $other").mkString(", ")
    pick(
      table,
      table,
      table,
      s"(SELECT * FROM $table WHERE length(v) > ${pick(1, 2, 2, 99)})",
      s"(SELECT * FROM $table WHERE $column IS ${pick("NULL", "NOT NULL", "NOT NULL")})",
      s"(SELECT $column, $others FROM $table GROUP BY $column)",
      s"(SELECT * FROM $table DISTRIBUTE BY $column)",
      s"(SELECT * FROM $table ORDER BY unique_long LIMIT 50)",
      s"(SELECT * FROM $table UNION ALL SELECT * FROM small)"
    )
  }

  private def join(left: String, right: String): String = {
    val kind = pick("INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI")
    val keys = Seq.fill(pick(1, 1, 2))(key()).distinct
    val equal = keys.map(column => s"a.$column ${pick("=", "=", "=", "<=>")} b.$column")
    val condition = equal ++ pick(Nil, Nil, Seq("a.v <= b.v"))
    val hint = pick("", "", "", "", "", "/*+ BROADCAST(a) */", "/*+ BROADCAST(b) */")
    val columns =
      if (kind.startsWith("LEFT ")) "a.*"
      else (Keys.map(column => s"${pick("a", "b")}.$column") :+ "concat_ws('-', a.v, b.v) v").mkString(", ")
    s"SELECT $hint $columns FROM $left a $kind JOIN $right b ON ${condition.mkString(" AND ")}"
  }

  private def subquery(): String = {
    val column = pick(Keys.filter(_ != "pair"): _*)
    val inner = side()
    val correlated = s"FROM $inner b WHERE a.$column = b.$column"
    val filter = pick(
      s"$column IN (SELECT $column FROM $inner b)",
      s"$column NOT IN (SELECT $column FROM $inner b)",
      s"$column NOT IN (SELECT $column FROM $inner b WHERE $column IS NOT NULL)",
      s"EXISTS (SELECT 1 $correlated AND a.v < b.v)",
      s"NOT EXISTS (SELECT 1 $correlated)",
      s"length(v) = 1 OR EXISTS (SELECT 1 $correlated)",
      s"v <= (SELECT max(b.v) $correlated)"
    )
    s"SELECT * FROM ${side()} a WHERE $filter"
  }
}

object RandomJoins {
  private val Keys = Seq("unique_long", "some_int", "some_short", "text", "real", "money", "pair")
  private val Columns = Keys :+ "v"

  def queries(seed: Long, count: Int): Seq[String] = {
    val generator = new RandomJoins(seed)
    List.fill(count)(generator.next())
  }

  /** One key in twenty is null, and the rest come from 300 values. */
  def createTables(spark: SparkSession): Unit =
    for ((name, rows) <- Seq("small" -> 20, "medium" -> 200, "large" -> 900)) {
      def some(salt: Int) = s"if(pmod(hash(id, $salt, $rows), 20) = 0, null, pmod(hash($salt, id, $rows), 300) - 20)"
      spark
        .range(0, rows, 1, 2)
        .selectExpr(
          "id * 3 unique_long",
          s"${some(1)} some_int",
          s"smallint(${some(2)}) some_short",
          s"concat('key ', ${some(3)}) text",
          s"CASE id % 50 WHEN 0 THEN double('NaN') WHEN 1 THEN -0.0d WHEN 2 THEN 0.0d ELSE ${some(4)} / 4d END real",
          s"cast(${some(5)} AS decimal(25, 2)) money",
          s"named_struct('number', ${some(6)}, 'text', string(id % 2)) pair",
          "string(id) v"
        )
        .createOrReplaceTempView(name)
    }
}
