package org.apache.spark.shuffle.shuttle.sort

import scala.collection.concurrent.TrieMap

import org.apache.spark.{SparkContext, SparkEnv, TaskContext}
import org.apache.spark.internal.config.EXECUTOR_CORES
import org.apache.spark.shuffle.shuttle.TaskMemory

/**
 * Counts a merge's buffers in the task's memory. They cannot be spilled, and an operator that finds no memory fails. So
 * all the merges of a task stay within a quarter of its share, and each leaves half of what is left to the next.
 */
private[shuttle] final class MergeMemory(context: TaskContext) extends TaskMemory(context) {
  import MergeMemory._

  override def acquire(bytes: Long): Long = {
    val allowed = math.min(bytes, (taskShare(context) / 4 - held) / 2)
    val granted = if (allowed > 0) super.acquire(allowed) else 0L
    note(granted)
    granted
  }

  override def release(bytes: Long): Unit = {
    super.release(bytes)
    note(-bytes)
  }

  private def held: Long = heldByTask.getOrElse(context.taskAttemptId(), 0L)

  private def note(change: Long): Unit = heldByTask.synchronized {
    val total = held + change
    if (total == 0) heldByTask -= context.taskAttemptId() else heldByTask(context.taskAttemptId()) = total
  }
}

private object MergeMemory {
  private val heldByTask = TrieMap.empty[Long, Long]

  /** The heap that Spark manages, divided among the tasks that can run at once. */
  private def taskShare(context: TaskContext): Long = {
    val env = SparkEnv.get
    val heapBytes = env.memoryManager.synchronized {
      env.memoryManager.maxOnHeapStorageMemory + env.memoryManager.onHeapExecutionMemoryUsed
    }
    heapBytes / math.max(1, cores(env) / context.cpus())
  }

  private def cores(env: SparkEnv): Int = env.conf.get("spark.master", "") match {
    case master if master == "local" || master.startsWith("local[") => SparkContext.numDriverCores(master)
    case _ => env.conf.getInt(EXECUTOR_CORES.key, Runtime.getRuntime.availableProcessors)
  }
}
