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
  private val StorageKey = "spark.shuffle.sort.io.plugin.class"
  private val TrackingKey = "spark.dynamicAllocation.shuffleTracking.enabled"
  private val ExtensionsKey = "spark.sql.extensions"
  // By name, so that an application with no Spark SQL on its class path never loads it.
  private val SortExtension = "org.apache.spark.shuffle.shuttle.sort.SortExtension"

  def applyTo(context: SparkContext): Unit = {
    val conf = context.conf
    conf.setIfMissing(StorageKey, classOf[ReliableShuffleDataIO].getName)
    conf.setIfMissing(TrackingKey, "false")
    // A local read takes all partitions of one map, which are spread over every worker and every run.
    conf.setIfMissing("spark.sql.adaptive.localShuffleReader.enabled", "false")
    if (!conf.contains(LocalityKey)) {
      conf.set(LocalityKey, "false")
      turnOffLocality(context)
    }
    addSortExtension(conf)
  }

  /** Even with the sort off, since a session may turn it on. It goes last, to see the plan as the others leave it. */
  private def addSortExtension(conf: SparkConf): Unit =
    conf.set(ExtensionsKey, (usersExtensions(conf) :+ SortExtension).mkString(","))

  private def usersExtensions(conf: SparkConf): Array[String] =
    conf.get(ExtensionsKey, "").split(',').map(_.trim).filter(name => name.nonEmpty && name != SortExtension)

  /** Takes back what is unsafe on Spark's own shuffle, from settings that came from a context that ran on Shuttle. */
  def removeFrom(conf: SparkConf): Unit = {
    if (conf.getOption(StorageKey).contains(classOf[ReliableShuffleDataIO].getName)) {
      conf.remove(StorageKey).remove(TrackingKey)
    }
    val extensions = usersExtensions(conf)
    if (extensions.isEmpty) conf.remove(ExtensionsKey) else conf.set(ExtensionsKey, extensions.mkString(","))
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
