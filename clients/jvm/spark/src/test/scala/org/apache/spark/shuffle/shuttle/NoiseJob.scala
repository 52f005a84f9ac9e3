package org.apache.spark.shuffle.shuttle

import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable

import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.sort.Plans
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions.{col, udf}
import org.junit.jupiter.api.Assertions.assertEquals

/** One shuffle of rows that do not compress, into which a test can put faults at chosen rows. Local mode only. */
final case class NoiseJob(megabytes: Int, sorted: Boolean, partitions: Int = 3) {
  import NoiseJob._

  private val rows = megabytes * 1000000L / RowBytes

  /** Stock Spark's answer. Ask before a session is started. */
  def expected: List[Long] = answers.getOrElseUpdate(this, Sessions.run(Options)(digests(_).collect().toList))

  /** One for each partition. It depends on the order of the rows if they are sorted. */
  def digests(spark: SparkSession): RDD[Long] = {
    val rowsPerMap = rows / Maps
    val noise = udf { (id: Long) =>
      if (id % rowsPerMap == rowsPerMap / 2) {
        strike(s"map ${id / rowsPerMap}")
      }
      val bytes = new Array[Byte](RowBytes)
      new java.util.Random(id).nextBytes(bytes)
      bytes
    }
    val input = spark.range(0, rows, 1, Maps).select((col("id") * 7919 % rows).as("k"), noise(col("id")))
    val spread = input.repartition(partitions, col("k"))
    val frame = if (sorted) spread.sortWithinPartitions("k") else spread
    val onShuttle = ShuttleDriverPlugin.registry.nonEmpty
    assertEquals(if (sorted && onShuttle) 1 else 0, Plans.merges(frame).size)
    val factor = if (sorted) 31L else 1L
    frame.queryExecution.toRdd.mapPartitions { part =>
      val first = if (part.hasNext) part.next().hashCode.toLong else 0L
      strike(s"read ${TaskContext.getPartitionId()}")
      Iterator(part.foldLeft(first)((digest, row) => digest * factor + row.hashCode))
    }
  }
}

object NoiseJob {
  val Maps: Int = 4

  /** The maps and the reads are then one job, and each partition has a task. */
  val Options: Sessions.Options = Seq("spark.sql.adaptive.enabled" -> "false")

  private val RowBytes = 2000
  private val answers = mutable.Map.empty[NoiseJob, List[Long]]
  private val faults = new ConcurrentHashMap[String, Runnable]

  /** Runs the fault once, in the task, when this map is half done. */
  def inMap(map: Int)(fault: => Unit): Unit = faults.put(s"map $map", () => fault)

  /** Runs the fault once, in the task, when this partition's first row has been read. */
  def inRead(partition: Int)(fault: => Unit): Unit = faults.put(s"read $partition", () => fault)

  def requireAllFaultsStruck(): Unit =
    try assertEquals("[]", faults.keySet.toString)
    finally faults.clear()

  /** One at a time, as in a rolling restart. */
  private def strike(place: String): Unit = Option(faults.remove(place)).foreach(fault => synchronized(fault.run()))
}
