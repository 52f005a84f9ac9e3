package org.apache.spark.shuffle.shuttle

import java.nio.file.{Path, Paths}
import java.time.Duration
import java.util.{List => JavaList, Optional}

import io.shuttle.{Access, Shuffle, ShuttleException}
import io.shuttle.spark.ShuttlePlugin
import io.shuttle.transport.{Patience, WorkerAddress}
import org.apache.spark.{SparkConf, SparkEnv}
import org.apache.spark.internal.config.IO_ENCRYPTION_ENABLED
import org.apache.spark.network.util.JavaUtils

/** The user's settings, checked. They travel with each task. */
private[shuttle] final case class Settings(
    workers: JavaList[WorkerAddress],
    timeout: Duration,
    compress: Boolean,
    encrypt: Boolean,
    replicas: Int,
    fallback: Boolean
)

private[shuttle] object Settings {
  private val Prefix = "spark.shuttle."
  private val WorkersKey = Prefix + "workers"
  private val TimeoutKey = Prefix + "timeout"
  val SortKey: String = Prefix + "sort.enabled"
  val BroadcastKey: String = Prefix + "broadcast.enabled"
  val ReplicasKey: String = Prefix + "replicas"
  val FallbackKey: String = Prefix + "fallback"
  val SecretKey: String = Prefix + "secretFile"
  val TlsKey: String = Prefix + "tlsCaFile"
  private val Keys = Seq(WorkersKey, TimeoutKey, ReplicasKey, FallbackKey, SortKey, BroadcastKey, SecretKey, TlsKey)

  private val Unsupported = Seq(
    "spark.shuffle.useOldFetchProtocol" -> "it gives all attempts of a map one id, and Shuttle must tell them apart",
    "spark.shuffle.push.enabled" -> "Shuttle takes the place of Spark's push-based shuffle"
  )

  /** Throws an IllegalArgumentException that names the setting to change. */
  def apply(conf: SparkConf): Settings = {
    requireManager(conf)
    refuseUnknownKeys(conf)
    sortEnabled(conf.getOption(SortKey))
    broadcastEnabled(conf.getOption(BroadcastKey))
    for ((key, reason) <- Unsupported if conf.getBoolean(key, defaultValue = false)) {
      refuse(s"$key=true cannot be used with Shuttle: $reason.")
    }
    val compress = conf.getBoolean("spark.shuffle.compress", defaultValue = true)
    val fallback = conf.getOption(FallbackKey).exists(boolean(FallbackKey, _))
    Settings(workers(conf), timeout(conf), compress, conf.get(IO_ENCRYPTION_ENABLED), replicas(conf), fallback)
  }

  /** Reads the files, which only the driver has. */
  def access(conf: SparkConf): Access =
    try Access.load(file(conf, SecretKey), file(conf, TlsKey))
    catch {
      case e: ShuttleException =>
        refuse(s"${e.getMessage}. Check ${Seq(SecretKey, TlsKey).filter(conf.contains).mkString(" and ")}.")
    }

  /** An empty value is most likely a variable that was not set, and must not turn TLS off. */
  private def file(conf: SparkConf, key: String): Optional[Path] = conf.getOption(key).map(_.trim) match {
    case None => Optional.empty()
    case Some("") => refuse(s"$key is empty. It must name a file on the driver's machine.")
    case Some(name) => Optional.of(Paths.get(name))
  }

  /** Each SQL session has a value of its own, so this is asked for each query. Workers cannot sort ciphertext. */
  def sortEnabled(value: Option[String]): Boolean =
    value.forall(boolean(SortKey, _)) && !SparkEnv.get.serializerManager.encryptionEnabled

  def broadcastEnabled(value: Option[String]): Boolean = value.forall(boolean(BroadcastKey, _))

  private def boolean(key: String, text: String): Boolean =
    try text.trim.toBoolean
    catch { case _: IllegalArgumentException => refuse(s"$key must be true or false, and not '$text'.") }

  def requirePlugin(conf: SparkConf): Unit = {
    val plugin = classOf[ShuttlePlugin].getName
    val plugins = Seq("spark.plugins", "spark.plugins.defaultList").flatMap(conf.get(_, "").split(','))
    if (!plugins.exists(_.trim == plugin)) {
      refuse(s"Shuttle's shuffle manager needs its plugin: add $plugin to spark.plugins.")
    }
  }

  /** Without the manager, the plugin would declare Spark's local shuffle files reliable. */
  private def requireManager(conf: SparkConf): Unit = {
    val manager = classOf[ShuttleShuffleManager].getName
    if (conf.get("spark.shuffle.manager", "") != manager) {
      refuse(s"Shuttle's plugin needs its shuffle manager: set spark.shuffle.manager=$manager.")
    }
  }

  private def refuseUnknownKeys(conf: SparkConf): Unit = {
    val keys = conf.getAll.map(_._1).filter(_.regionMatches(true, 0, Prefix, 0, Prefix.length))
    val unknown = keys.filterNot(Keys.contains).sorted
    if (unknown.nonEmpty) {
      refuse(s"Unknown setting ${unknown.mkString(", ")}. Shuttle has ${Keys.mkString(", ")}.")
    }
  }

  private def workers(conf: SparkConf): JavaList[WorkerAddress] = {
    val text = conf.getOption(WorkersKey).getOrElse(refuse(s"Set $WorkersKey to the workers' HOST:PORT,HOST:PORT,..."))
    try WorkerAddress.parseList(text)
    catch { case e: IllegalArgumentException => refuse(s"$WorkersKey: ${e.getMessage}") }
  }

  private def timeout(conf: SparkConf): Duration =
    conf.getOption(TimeoutKey).fold(Patience.DEFAULT_TIMEOUT) { text =>
      def invalid(): Nothing = refuse(s"$TimeoutKey must be a time from 1s to 1d, such as 120s, and not '$text'.")
      val timeout =
        try Duration.ofSeconds(JavaUtils.timeStringAsSec(text))
        catch { case _: NumberFormatException => invalid() }
      if (timeout.compareTo(Patience.MIN_TIMEOUT) < 0 || timeout.compareTo(Patience.MAX_TIMEOUT) > 0) invalid()
      else timeout
    }

  private def replicas(conf: SparkConf): Int = {
    val text = conf.get(ReplicasKey, "1")
    (1 to Shuffle.MAX_REPLICAS).find(_.toString == text.trim).getOrElse {
      refuse(s"$ReplicasKey must be a number from 1 to ${Shuffle.MAX_REPLICAS}, and not '$text'.")
    }
  }

  private def refuse(message: String): Nothing = throw new IllegalArgumentException(message.replaceAll("\\p{Cc}", "?"))
}
