package org.apache.spark.shuffle.shuttle

import java.util.{Collections, Map => JavaMap}

import io.shuttle.lease.LeaseKeeper
import io.shuttle.protocol.Token
import io.shuttle.transport.Transport
import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}

/** Starts and ends the application at the workers, and hears from tasks that have found data lost. */
class ShuttleDriverPlugin extends DriverPlugin {
  private var leases: LeaseKeeper = _
  private var recovery: LossRecovery = _

  override def init(context: SparkContext, pluginContext: PluginContext): JavaMap[String, String] = {
    val settings = Settings(context.conf)
    val token = Token.random()
    SparkDefaults.applyTo(context)
    leases = LeaseKeeper.start(Transport.shared(), token, context.appName, settings.workers)
    val registry = new ShuffleRegistry(token, settings, leases)
    recovery = new LossRecovery(context, registry)
    ShuttleDriverPlugin.registry = Some(registry)
    Collections.emptyMap()
  }

  override def receive(message: AnyRef): AnyRef = message match {
    case Array(shuffleId: Long, attempt: Long) =>
      recovery.handle(shuffleId.toInt, attempt)
      java.lang.Boolean.TRUE
    case _ => throw new IllegalArgumentException(s"Shuttle's plugin got a ${message.getClass.getName}")
  }

  override def shutdown(): Unit = {
    ShuttleDriverPlugin.registry = None
    leases.close()
  }
}

private[shuttle] object ShuttleDriverPlugin {

  /**
   * How the shuffle manager finds the plugin's state. Spark makes the two apart, in an order that depends on its
   * version, and allows one context in a JVM.
   */
  @volatile var registry: Option[ShuffleRegistry] = None
}
