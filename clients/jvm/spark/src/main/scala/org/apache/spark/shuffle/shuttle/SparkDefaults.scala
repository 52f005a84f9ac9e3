package org.apache.spark.shuffle.shuttle

import org.apache.spark.{MapOutputTrackerMaster, SparkConf, SparkContext}
import org.apache.spark.shuffle.api.ShuffleDriverComponents
import org.apache.spark.shuffle.sort.io.{LocalDiskShuffleDataIO, LocalDiskShuffleDriverComponents}

/**
 * Tells Spark that shuffle data is on no executor, and adds the joins and the sort to Spark SQL. A setting that the user
 * has made stays as it is.
 */
private[shuttle] object SparkDefaults {
  private val LocalityKey = "spark.shuffle.reduceLocality.enabled"
  private val StorageKey = "spark.shuffle.sort.io.plugin.class"
  private val TrackingKey = "spark.dynamicAllocation.shuffleTracking.enabled"
  private val ExtensionsKey = "spark.sql.extensions"
  private val CostKey = "spark.sql.adaptive.customCostEvaluatorClass"
  // By name, so that an application with no Spark SQL on its class path never loads them.
  private val Extensions = Array(
    "org.apache.spark.shuffle.shuttle.broadcast.BroadcastExtension",
    "org.apache.spark.shuffle.shuttle.sort.SortExtension",
    "org.apache.spark.shuffle.shuttle.exchange.ExchangeExtension"
  )
  private val CostEvaluator = "org.apache.spark.shuffle.shuttle.broadcast.JoinCostEvaluator"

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
    conf.setIfMissing(CostKey, CostEvaluator)
    addExtensions(conf)
  }

  /** Even if they are off, since a session may turn them on. They go last, to see the plan as the others leave it. */
  private def addExtensions(conf: SparkConf): Unit =
    conf.set(ExtensionsKey, (usersExtensions(conf) ++ Extensions).mkString(","))

  private def usersExtensions(conf: SparkConf): Array[String] =
    conf.get(ExtensionsKey, "").split(',').map(_.trim).filter(name => name.nonEmpty && !Extensions.contains(name))

  /** Takes back what is unsafe on Spark's own shuffle, from settings that came from a context that ran on Shuttle. */
  def removeFrom(conf: SparkConf): Unit = {
    if (conf.getOption(StorageKey).contains(classOf[ReliableShuffleDataIO].getName)) {
      conf.remove(StorageKey).remove(TrackingKey)
    }
    if (conf.getOption(CostKey).contains(CostEvaluator)) {
      conf.remove(CostKey)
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
