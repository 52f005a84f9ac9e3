package org.apache.spark.shuffle.shuttle

import org.apache.spark.{MapOutputTrackerMaster, SparkConf, SparkContext}
import org.apache.spark.shuffle.api.ShuffleDriverComponents
import org.apache.spark.shuffle.sort.io.{LocalDiskShuffleDataIO, LocalDiskShuffleDriverComponents}

/** Tells Spark that shuffle data is on no executor. A setting that the user has made stays as it is. */
private[shuttle] object SparkDefaults {
  private val LocalityKey = "spark.shuffle.reduceLocality.enabled"

  def applyTo(context: SparkContext): Unit = {
    val conf = context.conf
    conf.setIfMissing("spark.shuffle.sort.io.plugin.class", classOf[ReliableShuffleDataIO].getName)
    conf.setIfMissing("spark.dynamicAllocation.shuffleTracking.enabled", "false")
    // A local read takes all partitions of one map, which are spread over every worker and every run.
    conf.setIfMissing("spark.sql.adaptive.localShuffleReader.enabled", "false")
    if (!conf.contains(LocalityKey)) {
      conf.set(LocalityKey, "false")
      turnOffLocality(context)
    }
  }

  /**
   * The tracker reads its setting before any plugin runs. Left on, it would have Spark ask the cluster manager for
   * executors on hosts that do not exist.
   */
  private def turnOffLocality(context: SparkContext): Unit =
    for (field <- classOf[MapOutputTrackerMaster].getDeclaredFields if field.getName == "shuffleLocalityEnabled") {
      field.setAccessible(true)
      field.setBoolean(context.env.mapOutputTracker, false)
    }
}

/** Its one effect is that Spark keeps the output of a lost executor, and so lets idle executors go. */
private[spark] class ReliableShuffleDataIO(conf: SparkConf) extends LocalDiskShuffleDataIO(conf) {
  override def driver(): ShuffleDriverComponents = new LocalDiskShuffleDriverComponents {
    override def supportsReliableStorage(): Boolean = true
  }
}
