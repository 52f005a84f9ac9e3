package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.KeyedInputRDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, BoundReference, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}

/** Stands under an exchange and passes its rows through. Its RDD tells the shuffle manager which keys to write. */
private[shuttle] final case class SortKeysExec(order: KeyOrder, child: SparkPlan) extends UnaryExecNode {
  override def nodeName: String = "ShuttleSortKeys"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  /** Shows the columns by name. */
  override def stringArgs: Iterator[Any] = Iterator(KeyOrder(order.columns.map { column =>
    column.copy(value = column.value.transformUp { case reference: BoundReference => output(reference.ordinal) })
  }))

  /** Keys do not change what an exchange holds, so they must not keep Spark from reusing it. */
  override protected def doCanonicalize(): SparkPlan = child.canonicalized

  override protected def doExecute(): RDD[InternalRow] = new KeyedInputRDD(child.execute(), order)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
