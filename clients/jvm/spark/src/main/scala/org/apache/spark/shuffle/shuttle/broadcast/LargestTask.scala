package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.internal.SQLConf

/** Bounds the relation that any one task of a shuffled hash join would build. */
private[shuttle] object LargestTask {

  /** If the side's partitions were not counted, one task is taken to get it all. */
  def footprint(join: PendingJoinExec, size: Measurement): Footprint = {
    val keys = join.mode.key
    val fields = join.build.output.size
    size.countsBy(join.buildKeys).fold(Footprint.of(keys, fields, size.rows, size.bytes)) { counts =>
      val rowsBefore = counts.rows.scanLeft(0L)(_ + _)
      val bytesBefore = counts.bytes.scanLeft(0L)(_ + _)
      val footprints = widestRanges(storedBytes(join, size)).map { case (start, end) =>
        Footprint.of(keys, fields, rowsBefore(end) - rowsBefore(start), bytesBefore(end) - bytesBefore(start))
      }
      footprints.maxBy(_.peakBytes)
    }
  }

  /**
   * Of both sides together. Until the probe side is written it is taken to be spread like the build side, and the join
   * is chosen again once it is.
   */
  private def storedBytes(join: PendingJoinExec, size: Measurement): Array[Long] = {
    val build = size.storedBytes
    Measurement.of(join.probe).filter(_.isPartitionedOn(join.probeKeys)).map(_.storedBytes) match {
      case Some(probe) if probe.length == build.length => build.zip(probe).map { case (one, other) => one + other }
      case _ =>
        val probePerBuildByte = math.min(join.facts.probeBytes.toDouble / math.max(1, size.bytes), 4)
        build.map(bytes => (bytes * (1 + probePerBuildByte)).toLong)
    }
  }

  /** From each partition, the most neighbours that adaptive execution could coalesce with it. */
  private def widestRanges(storedBytes: Array[Long]): Iterator[(Int, Int)] = {
    val conf = SQLConf.get
    val target = conf.getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES)
    // What is left over goes to a neighbour, if it is under this.
    val remnant = math.min(target, conf.getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_SIZE))
    val limit = if (conf.coalesceShufflePartitionsEnabled) target + remnant else -1
    val before = storedBytes.scanLeft(0L)(_ + _)
    var end = 0
    storedBytes.indices.iterator.map { start =>
      end = math.max(end, start + 1)
      while (end < storedBytes.length && before(end + 1) - before(start) <= limit) {
        end += 1
      }
      (start, end)
    }
  }
}
