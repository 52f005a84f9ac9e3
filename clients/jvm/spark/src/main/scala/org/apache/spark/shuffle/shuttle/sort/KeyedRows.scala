package org.apache.spark.shuffle.shuttle.sort

import io.shuttle.DataLostException
import io.shuttle.read.{Cursor, KeyedReader}
import org.apache.spark.shuffle.shuttle.{RowUnpacker, TaskRead}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/**
 * The rows of a keyed shuffle, without their keys and in no useful order. One row is reused, and is
 * good until the next `next`, whatever `hasNext` is asked, and even after `close`.
 */
private[shuttle] class KeyedRows(read: TaskRead, fields: Int) extends Iterator[UnsafeRow] {
  private final val RowsPerReport = 4096

  protected final val reader: KeyedReader = read.open(new KeyedReader(_, _, _, _, _))

  private val unpacker = new RowUnpacker(fields)
  private val row = unpacker.row
  private var cursor: Cursor = _
  private var rowsLeft = reader.records
  private var unreportedRows = 0
  private val completion = read.onCompletion(() => finish())

  /** Called for the first row, since a join may never ask for one. */
  protected def openCursor(): Cursor = reader.unordered()

  /** Called once, after the last row or in its place. */
  protected def release(): Unit = reader.close()

  final override def hasNext: Boolean = {
    read.context.killTaskIfInterrupted()
    rowsLeft > 0
  }

  final override def next(): UnsafeRow = {
    if (rowsLeft == 0) {
      throw new NoSuchElementException("The shuffle has no more rows")
    }
    try advance()
    catch { case lost: DataLostException => read.failFetch(lost) }
    rowsLeft -= 1
    unreportedRows += 1
    if (rowsLeft == 0) {
      close()
    } else if (unreportedRows == RowsPerReport) {
      reportRows()
    }
    row
  }

  /** As a shuffle reader gives them. */
  final def asPairs: Iterator[Product2[Any, Any]] = {
    val pair: Product2[Any, Any] = (0, row)
    map(_ => pair)
  }

  final def close(): Unit = completion.run()

  private def finish(): Unit = {
    rowsLeft = 0
    cursor = null
    reportRows()
    release()
  }

  private def advance(): Unit = {
    if (cursor == null) {
      cursor = openCursor()
    }
    val record = cursor.next()
    unpacker.unpack(record.bytes, record.valueOffset, record.valueBytes)
  }

  private def reportRows(): Unit = {
    read.recordsRead(unreportedRows)
    unreportedRows = 0
  }
}
