package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}

/** Stands for a `BuildExchange` at the top of a subquery, so that it is still there when Spark plans again. */
private[shuttle] final case class BuildRows(keys: Seq[Expression], child: LogicalPlan) extends UnaryNode {
  override def output: Seq[Attribute] = child.output

  def exchangeOver(side: SparkPlan): SparkPlan = BuildExchange(keys, isRepeatable = true, side)

  override protected def withNewChildInternal(newChild: LogicalPlan): LogicalPlan = copy(child = newChild)
}

private[shuttle] object BuildRows {
  object Strategy extends SparkStrategy {
    override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
      case rows: BuildRows => Seq(rows.exchangeOver(planLater(rows.child)))
      case _ => Nil
    }
  }
}
