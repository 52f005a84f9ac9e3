package org.apache.spark.shuffle.shuttle

import io.shuttle.read.RecordReader

/** Counts off the records of a shuffle with no keys, group by group. */
private[shuttle] final class TaskInput(read: TaskRead) {
  private val reader = read.open(new RecordReader(_, _, _, _, _))
  private var unreportedRecords = 0
  private var recordsLeft = 0

  private val completion = read.onCompletion { () =>
    reader.close()
    reportRecords()
  }
  completeAtEnd()

  def hasRecord: Boolean = recordsLeft > 0 || reader.hasNext

  /** Counts off one record, and returns whether it is the first of a new group, which has then replaced the last. */
  def advance(): Boolean = {
    val startsGroup = recordsLeft == 0
    if (startsGroup) {
      nextGroup()
    }
    recordsLeft -= 1
    completeAtEnd()
    startsGroup
  }

  def endsGroup: Boolean = recordsLeft == 0

  def groupBytes: Array[Byte] = reader.bytes

  def groupLength: Int = reader.length

  /** The last group's bytes outlive the reader. */
  private def completeAtEnd(): Unit =
    if (!hasRecord) {
      completion.run()
    }

  private def nextGroup(): Unit = {
    if (!reader.hasNext) {
      throw new NoSuchElementException("The shuffle has no more records")
    }
    reportRecords()
    recordsLeft = read.reportingLoss(reader.next())
    unreportedRecords = recordsLeft
  }

  private def reportRecords(): Unit = {
    read.recordsRead(unreportedRecords - recordsLeft)
    unreportedRecords = recordsLeft
  }
}
