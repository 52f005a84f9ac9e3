package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.SparkContext
import org.apache.spark.internal.config
import org.apache.spark.resource.ResourceProfile

/**
 * What the smallest executor can hold.
 *
 * @param heapBytes the part of its heap that Spark manages, for execution and storage together
 * @param offHeapBytes 0 unless tasks work off the heap
 * @param slots how many tasks it runs at once
 */
private[shuttle] final case class Capacity(executors: Int, heapBytes: Long, offHeapBytes: Long, slots: Int) {

  /** For all broadcasts together. The other half is left to the tasks. */
  def broadcastBytes: Long = heapBytes / 2

  def hintedBroadcastBytes: Long = heapBytes / 10 * 9

  /** Spark promises a task half of an even share of what storage has not taken, and storage may take half. */
  def taskBytes: Long = (if (offHeapBytes > 0) math.min(heapBytes, offHeapBytes) else heapBytes) / (4L * slots)
}

private[shuttle] object Capacity {
  // What Spark keeps out of the memory that it manages.
  private val ReservedBytes = 300L << 20

  /** As the executors have reported it. The settings stand in while there is none, as under dynamic allocation. */
  def of(context: SparkContext): Capacity = {
    val conf = context.conf
    val offHeapSetting = conf.get(config.MEMORY_OFFHEAP_SIZE)
    val offHeapBytes = if (conf.get(config.MEMORY_OFFHEAP_ENABLED)) offHeapSetting else 0L
    val reported = context.env.blockManager.master.getMemoryStatus.toSeq.collect {
      case (id, (bytes, _)) if context.isLocal || !id.isDriver => math.max(0, bytes - offHeapSetting)
    }
    if (reported.isEmpty) {
      val usable = (conf.get(config.EXECUTOR_MEMORY) << 20) - ReservedBytes
      val slots = conf.get(config.EXECUTOR_CORES) / conf.get(config.CPUS_PER_TASK.key, "1").trim.toDouble
      Capacity(1, (usable * conf.get(config.MEMORY_FRACTION)).toLong, offHeapBytes, math.max(1, slots.toInt))
    } else {
      val slots = context.maxNumConcurrentTasks(ResourceProfile.getOrCreateDefaultProfile(conf))
      Capacity(reported.size, reported.min, offHeapBytes, math.max(1, (slots + reported.size - 1) / reported.size))
    }
  }
}
