package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.physical.{BroadcastPartitioning, Partitioning}
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}

/**
 * Gives Spark's broadcast hash join its relation, from a stage that has been written. It must never pass for one of
 * Spark's broadcast exchanges, whose readers take the value on the driver for the real relation.
 */
private[shuttle] final case class ShuttleBroadcastExec(use: RelationUse, child: SparkPlan) extends UnaryExecNode {
  @transient private lazy val size = Measurement.of(child).get

  /** None if the side is tiny, and its rows are on the driver already. */
  @transient lazy val onWorkers: Option[WorkerRelation] =
    if (size.packedRows.isEmpty) Some(WorkerRelation.of(size, use)) else None

  @transient private lazy val broadcast: Broadcast[AnyRef] = onWorkers.fold(fromDriver())(_.broadcast)

  override def nodeName: String = "ShuttleBroadcast"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = BroadcastPartitioning(use.mode)

  override def stringArgs: Iterator[Any] = Iterator.empty

  /** A stage prepares all its nodes before it waits for any, so its relations are built at the same time. */
  override protected def doPrepare(): Unit = onWorkers.foreach(_.start())

  override def doExecuteBroadcast[T](): Broadcast[T] = broadcast.asInstanceOf[Broadcast[T]]

  override protected def doExecute(): RDD[InternalRow] = child.execute()

  override protected def doCanonicalize(): SparkPlan = copy(use.canonicalized, child.canonicalized)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  private def fromDriver(): Broadcast[AnyRef] = {
    val rows = size.packedRows.get.iterator.flatMap(RowPack.rows(_, output.size))
    sparkContext.broadcast[AnyRef](use.mode.transform(rows, Some(size.rows)))
  }
}
