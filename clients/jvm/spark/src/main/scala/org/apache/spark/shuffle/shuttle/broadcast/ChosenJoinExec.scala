package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.{OneToOneDependency, Partition, ShuffleDependency, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._

/**
 * Stands over a join that Shuttle chose, says why, and adds no code. Over a broadcast through the workers, it also
 * makes the build side's shuffle a parent of the stage. Spark can run only a parent's maps again.
 */
private[shuttle] final case class ChosenJoinExec(reason: String, child: SparkPlan)
    extends UnaryExecNode
    with CodegenSupport {
  override def nodeName: String = "ShuttleJoin"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override def usedInputs: AttributeSet = AttributeSet.empty

  override def inputRDDs(): Seq[RDD[InternalRow]] = {
    val inputs = child.asInstanceOf[CodegenSupport].inputRDDs()
    afterBuildSide(inputs.head) +: inputs.tail
  }

  override def doConsume(context: CodegenContext, input: Seq[ExprCode], row: ExprCode): String = consume(context, input)

  override protected def doProduce(context: CodegenContext): String =
    child.asInstanceOf[CodegenSupport].produce(context, this)

  override protected def doExecute(): RDD[InternalRow] = afterBuildSide(child.execute())

  override protected def doCanonicalize(): SparkPlan = child.canonicalized

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  private def afterBuildSide(input: RDD[InternalRow]): RDD[InternalRow] = {
    val broadcast = unwrap(child).children.map(unwrap).collectFirst { case node: ShuttleBroadcastExec => node }
    broadcast.flatMap(_.onWorkers).fold(input) { relation =>
      val probe = new ProbeRDD(input, relation.dependency)
      RelationLedger.of(sparkContext).watch(probe, relation)
      probe
    }
  }

  private def unwrap(node: SparkPlan): SparkPlan = node match {
    case _: InputAdapter | _: WholeStageCodegenExec => unwrap(node.children.head)
    case _ => node
  }
}

/** The rows of its input. It depends on the shuffle too, but leaves the reading to the relation. */
private final class ProbeRDD(@transient private val input: RDD[InternalRow], build: ShuffleDependency[_, _, _])
    extends RDD[InternalRow](input.context, Seq(new OneToOneDependency(input), build)) {
  override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

  override def compute(partition: Partition, context: TaskContext): Iterator[InternalRow] =
    firstParent[InternalRow].iterator(partition, context)
}
