package org.apache.spark.shuffle.shuttle.sort

import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.ShuttleHandle
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.metric.SQLMetric

/** Stands where a sort stood. It reads the partitions of its child, an exchange with keys, by merging sorted runs. */
private[shuttle] final case class MergingReadExec(sortOrder: Seq[SortOrder], child: SparkPlan) extends UnaryExecNode {
  override lazy val metrics: Map[String, SQLMetric] = MergedRows.newMetrics(sparkContext)

  // Made with this node, since a node belongs to the session that is active when it is made.
  @transient private val stockSort = SortExec(sortOrder, global = false, child)
  private val current = new CurrentRead

  override def nodeName: String = "ShuttleMergingRead"

  override def output: Seq[Attribute] = child.output

  override def outputOrdering: Seq[SortOrder] = sortOrder

  override def outputPartitioning: Partitioning = child.outputPartitioning

  /**
   * Only the shuffle itself can say which keys it has. Without adaptive execution, Spark may swap the child for an
   * equal exchange of a subquery, with other keys or none, after the last of Shuttle's rules has run.
   */
  override protected def doExecute(): RDD[InternalRow] = {
    val shuffled = child.execute()
    (shuffled.dependencies, Exchanges.readBy(child)) match {
      case (Seq(dependency: ShuffleDependency[_, _, _]), Some(exchange)) if hasKeys(dependency) =>
        val specs = partitionSpecs(shuffled.getNumPartitions)
        new MergingReadRDD(sparkContext, dependency, specs, output.size, exchange.metrics, metrics, current)
      case _ => stockSort.execute()
    }
  }

  /** A join calls this in its task when it needs no more rows. */
  override def cleanupResources(): Unit = current.close()

  private def hasKeys(dependency: ShuffleDependency[_, _, _]): Boolean = dependency.shuffleHandle match {
    case handle: ShuttleHandle[_, _, _] => handle.order.exists(_.satisfies(KeyOrder.bind(sortOrder, output)))
    case _ => false
  }

  private def partitionSpecs(partitions: Int): Seq[ShufflePartitionSpec] = child match {
    case read: AQEShuffleReadExec => read.partitionSpecs
    case _ => Seq.tabulate(partitions)(index => CoalescedPartitionSpec(index, index + 1))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
