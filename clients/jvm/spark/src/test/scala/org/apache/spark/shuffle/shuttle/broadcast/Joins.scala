package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.shuffle.shuttle.Sessions.Options
import org.apache.spark.shuffle.shuttle.sort.Plans
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins._

/** What the tests of joins share. */
object Joins {
  val Threshold = "spark.sql.autoBroadcastJoinThreshold"

  /** Spark manages 32 MiB, so broadcasts have 16 MiB, and each of two tasks can count on 4 MiB. */
  val SmallExecutor: Options = Seq(
    "spark.testing.memory" -> (620L << 20).toString,
    "spark.memory.fraction" -> "0.1",
    "spark.buffer.pageSize" -> "64k",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "64k",
    "spark.sql.adaptive.coalescePartitions.minPartitionSize" -> "16k",
    Threshold -> "64k"
  )

  /** Has `rows` different keys `k` in no order, and a string `v`. */
  def table(rows: Int): String =
    s"(SELECT id * 7919 % $rows k, string(id % 1000) v FROM range(0, $rows, 1, 2))"

  /** The count of the rows, and a sum of hashes that covers every column. */
  def digestOf(spark: SparkSession, sql: String): DataFrame =
    spark.sql(s"SELECT count(*), sum(decimal(hash(*))) FROM ($sql)")

  def withOptions[T](spark: SparkSession, options: Options)(body: => T): T = {
    val before = spark.conf.getAll
    options.foreach { case (key, value) => spark.conf.set(key, value) }
    try body
    finally options.foreach { case (key, _) => before.get(key).fold(spark.conf.unset(key))(spark.conf.set(key, _)) }
  }

  /** What ran, from the nodes themselves, in alphabetical order. Spark's own choices start with `spark`. */
  def kinds(frame: DataFrame): Seq[String] = Plans
    .nodes(frame)
    .collect {
      case node: ShuttleBroadcastExec => if (node.onWorkers.isEmpty) "tiny" else "broadcast"
      case _: BroadcastExchangeExec => "spark broadcast"
      case join: ShuffledHashJoinExec => if (Choice.of(join).isEmpty) "spark hash" else "hash"
      case join: SortMergeJoinExec => if (Choice.of(join).isEmpty) "spark merge" else "merge"
    }
    .sorted

  def reasons(frame: DataFrame): String =
    Plans.nodes(frame).collect { case node: ChosenJoinExec => node.reason }.mkString("\n")

  /** By hash, which leaves out the digest's own exchange. A reused exchange counts once. */
  def rowsShuffled(frame: DataFrame): Long = Plans
    .nodes(frame)
    .collect { case exchange: ShuffleExchangeExec if exchange.numPartitions > 1 => exchange }
    .map(_.metrics("shuffleRecordsWritten").value)
    .sum
}
