package org.apache.spark.shuffle.shuttle

import java.util.{Collections, Map => JavaMap}

import io.shuttle.{NoWorkerException, ShuttleException}
import io.shuttle.lease.LeaseKeeper
import io.shuttle.protocol.Token
import io.shuttle.transport.Transport
import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}

/** Starts and ends the application at the workers, and hears from tasks that have found data lost. */
class ShuttleDriverPlugin extends DriverPlugin {
  private val firstLosses = new FirstLosses
  private var leases: Option[LeaseKeeper] = None
  private var recovery: LossRecovery = _

  override def init(context: SparkContext, pluginContext: PluginContext): JavaMap[String, String] = {
    if (Fallback.isActive(context.conf)) {
      Fallback.warn(context.conf)
    } else {
      val settings = Settings(context.conf)
      leases = startLeases(context, settings)
      leases.foreach(start(context, settings, _))
    }
    Collections.emptyMap()
  }

  /** None if the application has fallen back to Spark's own shuffle. */
  private def startLeases(context: SparkContext, settings: Settings): Option[LeaseKeeper] = {
    val token = Settings.access(context.conf).grant(Token.random())
    try Some(LeaseKeeper.start(Transport.shared(), token, context.appName, settings.workers))
    catch {
      case none: NoWorkerException if none.isRefusal =>
        val advice = s"${Settings.SecretKey} and ${Settings.TlsKey} must fit the workers' secret and certificates."
        throw new ShuttleException(s"$advice ${none.getMessage}")
      case none: NoWorkerException if settings.fallback =>
        Fallback.begin(context.conf, none.getMessage)
        None
    }
  }

  private def start(context: SparkContext, settings: Settings, keeper: LeaseKeeper): Unit = {
    val answering = keeper.answeringWorkers
    if (answering < settings.replicas) {
      keeper.close()
      throw new ShuttleException(
        s"${Settings.ReplicasKey}=${settings.replicas} needs as many different workers, and $answering answered."
      )
    }
    SparkDefaults.applyTo(context)
    val registry = new ShuffleRegistry(settings, keeper)
    recovery = new LossRecovery(context, registry)
    ShuttleDriverPlugin.registry = Some(registry)
  }

  override def receive(message: AnyRef): AnyRef = {
    val loss = Loss.fromMessage(message)
    recovery.handle(loss.shuffleId, loss.attempt)
    firstLosses.toName(loss).toMessage
  }

  override def shutdown(): Unit = {
    ShuttleDriverPlugin.registry = None
    leases.foreach(_.close())
  }
}

private[shuttle] object ShuttleDriverPlugin {

  /**
   * How the shuffle manager finds the plugin's state. Spark makes the two apart, in an order that depends on its
   * version, and allows one context in a JVM.
   */
  @volatile var registry: Option[ShuffleRegistry] = None
}
