package org.apache.spark.shuffle.shuttle

import org.apache.spark.{MapOutputTrackerMaster, SparkConf, SparkContext}
import org.apache.spark.shuffle.api.ShuffleDriverComponents
import org.apache.spark.shuffle.sort.io.{LocalDiskShuffleDataIO, LocalDiskShuffleDriverComponents}

/**
 * Tells Spark that shuffle data is on no executor, and adds the sort to Spark SQL. A setting that the user has made
 * stays as it is.
 */
private[shuttle] object SparkDefaults {
  private val LocalityKey = "spark.shuffle.reduceLocality.enabled"
  private val ExtensionsKey = "spark.sql.extensions"
  // By name, so that an application with no Spark SQL on its class path never loads it.
  private val SortExtension = "org.apache.spark.shuffle.shuttle.sort.SortExtension"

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
    addSortExtension(conf)
  }

  /** Even with the sort off, since a session may turn it on. It goes last, to see the plan as the others leave it. */
  private def addSortExtension(conf: SparkConf): Unit = {
    val extensions = conf.get(ExtensionsKey, "").split(',').map(_.trim).filter(_.nonEmpty)
    conf.set(ExtensionsKey, (extensions :+ SortExtension).distinct.mkString(","))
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
