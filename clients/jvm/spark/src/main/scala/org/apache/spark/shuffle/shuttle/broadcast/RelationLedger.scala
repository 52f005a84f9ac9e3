package org.apache.spark.shuffle.shuttle.broadcast

import java.util.Properties

import scala.collection.mutable
import scala.ref.WeakReference

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent, SparkListenerJobStart}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd

/**
 * Knows which relations the running queries of an application use. They share one budget, and a relation is freed when
 * the last query that uses it ends. One that is used outside any query, as by `Dataset.rdd`, goes the way of Spark's
 * own broadcasts: it is evicted, or cleaned up with its plan.
 */
private[shuttle] final class RelationLedger(context: SparkContext) extends SparkListener {

  // Both guarded by this.
  private val byExecution = mutable.Map.empty[Long, Set[WorkerRelation]]
  private val readers = mutable.WeakHashMap.empty[RDD[_], WeakReference[WorkerRelation]]

  /** Takes room for a relation in the calling thread's query. Either way, gives the bytes that the others leave. */
  def claim(relation: WorkerRelation, limitBytes: Long, inPlan: Set[WorkerRelation]): Either[Long, Long] =
    synchronized {
      // The news of a query's end may still be in Spark's queue.
      val held = inPlan ++ byExecution.collect { case (id, relations) if isRunning(id) => relations }.flatten
      val free = math.max(0, limitBytes - (held - relation).toList.map(_.footprint.peakBytes).sum)
      if (held(relation) || relation.footprint.peakBytes <= free) {
        executionId(context.getLocalProperties).foreach(add(_, relation))
        Right(free)
      } else {
        Left(free)
      }
    }

  /** A plan can run again as part of a later query, and only the RDDs of that query's jobs show it. */
  def watch(reader: RDD[_], relation: WorkerRelation): Unit =
    synchronized(readers(reader) = WeakReference(relation))

  override def onJobStart(job: SparkListenerJobStart): Unit = synchronized {
    for (execution <- executionId(job.properties) if readers.nonEmpty) {
      val ids = job.stageInfos.flatMap(_.rddInfos).map(_.id).toSet
      for ((reader, relation) <- readers if ids(reader.id)) {
        relation.get.foreach(add(execution, _))
      }
    }
  }

  /** Also ends the queries whose news was dropped or came out of turn. */
  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case end: SparkListenerSQLExecutionEnd =>
      val unused = synchronized {
        val ended = byExecution.keys.filter(id => id == end.executionId || !isRunning(id)).toList
        ended.flatMap(byExecution.remove(_).get).toSet -- byExecution.values.flatten
      }
      unused.filter(_ => !context.isStopped).foreach(_.free())
    case _ =>
  }

  private def add(execution: Long, relation: WorkerRelation): Unit =
    byExecution(execution) = byExecution.getOrElse(execution, Set.empty[WorkerRelation]) + relation

  private def isRunning(execution: Long): Boolean = SQLExecution.getQueryExecution(execution) != null

  private def executionId(properties: Properties): Option[Long] =
    Option(properties).flatMap(set => Option(set.getProperty(SQLExecution.EXECUTION_ID_KEY))).map(_.toLong)
}

private[shuttle] object RelationLedger {
  def of(context: SparkContext): RelationLedger = synchronized {
    context.listenerBus.findListenersByClass[RelationLedger]().headOption.getOrElse {
      val ledger = new RelationLedger(context)
      context.addSparkListener(ledger)
      ledger
    }
  }
}
