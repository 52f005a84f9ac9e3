package org.apache.spark.shuffle.shuttle

import org.apache.spark.{FetchFailed, Success}
import org.apache.spark.executor.TaskMetrics
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sql.SparkSession

/** The tasks that have ended since it was made, as Spark's UI hears of them. */
final class TaskLog(spark: SparkSession) extends SparkListener {
  @volatile private var ended = Vector.empty[SparkListenerTaskEnd]

  spark.sparkContext.listenerBus.waitUntilEmpty()
  spark.sparkContext.addSparkListener(this)

  override def onTaskEnd(event: SparkListenerTaskEnd): Unit = ended :+= event

  def tasks: Seq[SparkListenerTaskEnd] = {
    spark.sparkContext.listenerBus.waitUntilEmpty()
    ended
  }

  def mapsRun: Int = tasks.count(task => task.taskType == "ShuffleMapTask" && task.reason == Success)

  /** Tasks that ended in any way but success. */
  def failures: Int = tasks.count(_.reason != Success)

  /** The attempts of stages that ended in a fetch failure. */
  def failedAttempts: Int =
    tasks.filter(_.reason.isInstanceOf[FetchFailed]).map(task => (task.stageId, task.stageAttemptId)).distinct.size

  def sum(metric: TaskMetrics => Long): Long =
    tasks.filter(_.reason == Success).map(task => metric(task.taskMetrics)).sum
}
