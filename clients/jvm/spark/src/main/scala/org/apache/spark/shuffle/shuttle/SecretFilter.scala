package org.apache.spark.shuffle.shuttle

import io.shuttle.protocol.Messages
import io.shuttle.storage.Call
import org.apache.logging.log4j.LogManager
import org.apache.logging.log4j.core.{Filter, LogEvent, LoggerContext}
import org.apache.logging.log4j.core.filter.{AbstractFilter, Filterable}

/**
 * Hadoop's client logs the path of a file that it has trouble reading, and the path of a spill file is a secret. This
 * drops such lines when they come from Shuttle's storage threads. A read that fails is still logged, without its path.
 */
private[shuttle] object SecretFilter {
  private val MaxCauses = 16

  /** Spark can be run with another logging library, which this leaves alone. */
  def install(): Unit =
    try Log4j.install()
    catch { case _: LinkageError => () }

  private object Log4j extends AbstractFilter {
    def install(): Unit = LogManager.getContext(false) match {
      case context: LoggerContext =>
        val configuration = context.getConfiguration
        val appenders =
          configuration.getAppenders.values.toArray ++ configuration.getRootLogger.getAppenders.values.toArray
        for (appender <- appenders.collect { case filterable: Filterable => filterable }) {
          appender.removeFilter(this)
          appender.addFilter(this)
        }
      case _ =>
    }

    override def filter(event: LogEvent): Filter.Result =
      if (Seq(Call.THREAD_NAME, "hedgedRead").exists(event.getThreadName.startsWith) && hasSecret(event))
        Filter.Result.DENY
      else Filter.Result.NEUTRAL

    private def hasSecret(event: LogEvent): Boolean = {
      val causes = Iterator.iterate(event.getThrown)(_.getCause).takeWhile(_ != null).take(MaxCauses)
      Messages.hasSecret(event.getMessage.getFormattedMessage) || causes.exists(cause =>
        Messages.hasSecret(cause.toString)
      )
    }
  }
}
