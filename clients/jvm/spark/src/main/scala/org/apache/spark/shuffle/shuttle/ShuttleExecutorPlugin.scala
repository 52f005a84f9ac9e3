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

  /**
   * Says that a task could not read what this attempt wrote, and returns once the driver has acted on it. The message
   * has no class of ours, which Spark's RPC threads might not be able to load.
   */
  def reportLoss(shuffleId: Int, attempt: Long): Unit = context.foreach(_.ask(Array(shuffleId.toLong, attempt)))
}
