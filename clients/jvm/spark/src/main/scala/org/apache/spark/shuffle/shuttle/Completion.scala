package org.apache.spark.shuffle.shuttle

import java.util.concurrent.atomic.AtomicReference

import org.apache.spark.TaskContext
import org.apache.spark.util.TaskCompletionListener

/**
 * Ends a read, and then forgets it. A task keeps its listeners to its end, and one that is part of a cartesian product
 * or a coalesce makes thousands of reads.
 */
private[shuttle] final class Completion(close: () => Unit) extends TaskCompletionListener {
  private val pending = new AtomicReference(close)

  def run(): Unit = Option(pending.getAndSet(null)).foreach(_.apply())

  override def onTaskCompletion(context: TaskContext): Unit = {
    run()
    context.taskMetrics().mergeShuffleReadMetrics()
  }
}
