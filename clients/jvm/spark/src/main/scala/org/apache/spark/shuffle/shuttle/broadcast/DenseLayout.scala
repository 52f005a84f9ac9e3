package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode
import org.apache.spark.sql.execution.shuttle.DenseRelation

/** The slots of a dense relation. It is only a guess from the census, which building holds against every row. */
private[shuttle] final case class DenseLayout(firstKey: Long, keys: Int, maxRowBytes: Int, fields: Int) {

  /** None if the rows do not fit it after all, as when a key repeats. */
  def tryBuild(mode: HashedRelationBroadcastMode, rows: Iterator[InternalRow]): Option[AnyRef] = {
    val relation = new DenseRelation(firstKey, keys, maxRowBytes, fields)
    val keyOf = UnsafeProjection.create(mode.key)
    val fits = rows.forall { row =>
      val key = keyOf(row)
      key.isNullAt(0) || relation.tryAdd(key.getLong(0), row.asInstanceOf[UnsafeRow])
    }
    if (fits) Some(relation) else None
  }
}

private[shuttle] object DenseLayout {

  /** Only where it takes no more memory than Spark's relation would. */
  def of(counts: Counts, mode: HashedRelationBroadcastMode, fields: Int, footprint: Footprint): Option[DenseLayout] = {
    val keys = BigInt(counts.highestKey) - counts.lowestKey + 1
    val bytes = keys * DenseRelation.slotWords(counts.maxRowBytes) * java.lang.Long.BYTES
    val mayBeUnique = keys > 0 && (counts.hasNullKey || keys >= counts.rows.sum)
    val fits = bytes <= math.min(footprint.bytes, Footprint.MaxBytes)
    if (Footprint.hasLongKey(mode.key) && !mode.isNullAware && mayBeUnique && fits) {
      Some(DenseLayout(counts.lowestKey, keys.toInt, counts.maxRowBytes, fields))
    } else {
      None
    }
  }
}
