package org.apache.spark.shuffle.shuttle

import io.shuttle.write.RecordWriter
import org.apache.spark.TaskContext
import org.apache.spark.memory.MemoryConsumer

/** Counts a writer's buffers in the task's memory, and empties them when another consumer in the task needs it. */
private[shuttle] final class WriterMemory(context: TaskContext) extends TaskMemory(context) {
  private val taskThread = Thread.currentThread()
  private var writer: RecordWriter = _
  private var acquiring = false
  private var spilling = false

  def releaseFrom(recordWriter: RecordWriter): Unit = writer = recordWriter

  /** Work done for a spill gets no more memory: asking could make the consumer that asked for the spill spill too. */
  def whileSpilling(work: => Unit): Unit = {
    spilling = true
    try work
    finally spilling = false
  }

  override def acquire(bytes: Long): Long = {
    acquiring = true
    try if (spilling) 0L else super.acquire(bytes)
    finally acquiring = false
  }

  /** The writer may be in the middle of a record if another thread asks, or if its own request led here. */
  override def spill(size: Long, trigger: MemoryConsumer): Long =
    if ((Thread.currentThread() eq taskThread) && !acquiring) writer.releaseMemory() else 0L
}
