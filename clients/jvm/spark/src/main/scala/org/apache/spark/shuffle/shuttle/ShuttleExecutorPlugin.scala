package org.apache.spark.shuffle.shuttle

import java.util.{Map => JavaMap}

import org.apache.spark.api.plugin.{ExecutorPlugin, PluginContext}

/** Gives tasks a way to reach the driver's plugin. */
class ShuttleExecutorPlugin extends ExecutorPlugin {
  override def init(context: PluginContext, extraConf: JavaMap[String, String]): Unit =
    ShuttleExecutorPlugin.context = Some(context)

  override def shutdown(): Unit = ShuttleExecutorPlugin.context = None
}

private[shuttle] object ShuttleExecutorPlugin {
  @volatile private var context: Option[PluginContext] = None

  /** Returns once the driver has acted on it, with the loss that the task's fetch failure is to name. */
  def report(loss: Loss): Loss = context.fold(loss)(driver => Loss.fromMessage(driver.ask(loss.toMessage)))
}
