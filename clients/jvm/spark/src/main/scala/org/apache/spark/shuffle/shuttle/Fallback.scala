package org.apache.spark.shuffle.shuttle

import org.apache.spark.SparkConf
import org.apache.spark.internal.Logging

/**
 * Runs an application on Spark's own shuffle. The driver decides once, and its settings carry the decision.
 *
 * Executors, and the driver of Spark 4.1, make their shuffle manager later and so make Spark's own. The driver of Spark
 * 3.5 has already made Shuttle's, which then leaves every call to the class that it extends.
 */
private[shuttle] object Fallback extends Logging {

  /** Shows in the Environment tab. */
  val ReasonKey: String = Settings.FallbackKey + ".reason"

  private val ManagerKey = "spark.shuffle.manager"
  private val StockManager = "sort"

  def begin(conf: SparkConf, reason: String): Unit = {
    SparkDefaults.removeFrom(conf)
    conf.set(ManagerKey, StockManager).set(ReasonKey, reason)
    warn(conf)
  }

  /** True also for a context that is made from the settings of one that fell back. */
  def isActive(conf: SparkConf): Boolean = conf.contains(ReasonKey) && conf.get(ManagerKey, "") == StockManager

  def warn(conf: SparkConf): Unit =
    logWarning(
      s"This application runs on Spark's own shuffle, as ${Settings.FallbackKey} allows. ${conf.get(ReasonKey)}"
    )
}
