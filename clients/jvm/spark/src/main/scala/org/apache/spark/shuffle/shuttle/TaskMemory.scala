package org.apache.spark.shuffle.shuttle

import io.shuttle.MemoryGrant
import org.apache.spark.TaskContext
import org.apache.spark.memory.{MemoryConsumer, MemoryMode}

/** Counts buffers on the heap in the task's memory. They cannot be spilled. */
private[shuttle] class TaskMemory(context: TaskContext)
    extends MemoryConsumer(context.taskMemoryManager(), context.taskMemoryManager().pageSizeBytes(), MemoryMode.ON_HEAP)
    with MemoryGrant {
  private var peak = 0L

  def peakBytes: Long = peak

  override def acquire(bytes: Long): Long = {
    val granted = acquireMemory(bytes)
    peak = math.max(peak, getUsed)
    granted
  }

  override def release(bytes: Long): Unit = freeMemory(bytes)

  override def spill(size: Long, trigger: MemoryConsumer): Long = 0L
}
