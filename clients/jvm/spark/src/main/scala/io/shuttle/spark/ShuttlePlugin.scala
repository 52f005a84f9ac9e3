package io.shuttle.spark

import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, SparkPlugin}
import org.apache.spark.shuffle.shuttle.{ShuttleDriverPlugin, ShuttleExecutorPlugin}

/** The class to name in `spark.plugins`. The work is done in Spark's own package, which can reach its internals. */
class ShuttlePlugin extends SparkPlugin {
  SparkLine.check()

  override def driverPlugin(): DriverPlugin = new ShuttleDriverPlugin

  override def executorPlugin(): ExecutorPlugin = new ShuttleExecutorPlugin
}
