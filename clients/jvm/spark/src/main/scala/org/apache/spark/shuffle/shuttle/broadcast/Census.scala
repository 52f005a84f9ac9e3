package org.apache.spark.shuffle.shuttle.broadcast

import scala.collection.mutable

import org.apache.spark.util.AccumulatorV2

/** The rows and their uncompressed bytes in each partition of a shuffle. */
private[shuttle] final class Counts(partitions: Int) extends Serializable {
  val rows: Array[Long] = new Array(partitions)
  val bytes: Array[Long] = new Array(partitions)

  /** Of the first key. */
  var hasNullKey: Boolean = false

  /** Of the key, if that is one whole number. */
  var lowestKey: Long = Long.MaxValue
  var highestKey: Long = Long.MinValue

  var maxRowBytes: Int = 0

  def add(other: Counts): Unit = {
    for (partition <- 0 until partitions) {
      rows(partition) += other.rows(partition)
      bytes(partition) += other.bytes(partition)
    }
    hasNullKey ||= other.hasNullKey
    lowestKey = math.min(lowestKey, other.lowestKey)
    highestKey = math.max(highestKey, other.highestKey)
    maxRowBytes = math.max(maxRowBytes, other.maxRowBytes)
  }
}

/** What one map task wrote, with the rows themselves if they are within its share of what is tiny. */
private[shuttle] final case class MapReport(map: Int, counts: Counts, packedRows: Option[Array[Byte]])

/**
 * Brings the maps' reports to the driver. Spark's own statistics have only compressed sizes, which hide a partition
 * full of one repeated row.
 *
 * A map that reports twice may have had other rows each time, and only the shuffle knows which attempt won. Its counts
 * are then added up, which errs on the safe side, and no rows are kept.
 */
private[shuttle] final class Census(partitions: Int, maps: Int) extends AccumulatorV2[MapReport, Unit] {
  // A task's side. It is set once, since a heartbeat may serialize it at any time.
  @volatile private var report: Option[MapReport] = None

  // The driver's side, guarded by this.
  @transient private lazy val total = new Counts(partitions)
  @transient private lazy val reported = mutable.BitSet.empty
  @transient private var keepsNoRows = false
  @transient private lazy val packs = mutable.SortedMap.empty[Int, Array[Byte]]

  def counts: Option[Counts] = synchronized(if (reported.size == maps) Some(total) else None)

  /** All rows in the order of their maps, if they are tiny. */
  def packedRows: Option[Seq[Array[Byte]]] = synchronized(if (packs.size == maps) Some(packs.values.toList) else None)

  override def add(finished: MapReport): Unit = report = Some(finished)

  override def merge(other: AccumulatorV2[MapReport, Unit]): Unit = synchronized {
    for (arrived <- other.asInstanceOf[Census].report) {
      val isFirstReport = reported.add(arrived.map)
      total.add(arrived.counts)
      keepsNoRows ||= !isFirstReport || arrived.packedRows.isEmpty
      if (keepsNoRows) packs.clear() else packs(arrived.map) = arrived.packedRows.get
    }
  }

  override def isZero: Boolean = report.isEmpty

  override def copy(): Census = {
    val copied = new Census(partitions, maps)
    copied.report = report
    copied
  }

  override def reset(): Unit = report = None

  override def value: Unit = ()
}
