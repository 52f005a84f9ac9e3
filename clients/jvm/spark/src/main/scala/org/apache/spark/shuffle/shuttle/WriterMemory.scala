package org.apache.spark.shuffle.shuttle

import io.shuttle.write.{MemoryGrant, RecordWriter}
import org.apache.spark.TaskContext
import org.apache.spark.memory.{MemoryConsumer, MemoryMode}

/** Counts a writer's buffers in the task's memory, and empties them when another consumer in the task needs it. */
private[shuttle] final class WriterMemory(context: TaskContext)
    extends MemoryConsumer(context.taskMemoryManager(), context.taskMemoryManager().pageSizeBytes(), MemoryMode.ON_HEAP)
    with MemoryGrant {
  private val taskThread = Thread.currentThread()
  private var writer: RecordWriter = _
  private var acquiring = false
  private var peak = 0L

  def releaseFrom(recordWriter: RecordWriter): Unit = writer = recordWriter

  def peakBytes: Long = peak

  override def acquire(bytes: Long): Long = {
    acquiring = true
    try acquireMemory(bytes)
    finally {
      acquiring = false
      peak = math.max(peak, getUsed)
    }
  }

  override def release(bytes: Long): Unit = freeMemory(bytes)

  /** The writer may be in the middle of a record if another thread asks, or if its own request led here. */
  override def spill(size: Long, trigger: MemoryConsumer): Long =
    if ((Thread.currentThread() eq taskThread) && !acquiring) writer.releaseMemory() else 0L
}
