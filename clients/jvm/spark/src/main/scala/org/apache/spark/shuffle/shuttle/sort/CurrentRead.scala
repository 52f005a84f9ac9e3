package org.apache.spark.shuffle.shuttle.sort

/**
 * Lets a plan's node end the read that its RDD has begun. The two travel to a task in one serialized graph, so each
 * task has a copy of its own that they share.
 */
private[shuttle] final class CurrentRead extends Serializable {
  @transient private var rows: KeyedRows = _

  def set(opened: KeyedRows): Unit = rows = opened

  def close(): Unit = if (rows != null) rows.close()
}
