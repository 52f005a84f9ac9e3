package org.apache.spark.shuffle.shuttle.broadcast

import scala.collection.concurrent.TrieMap
import scala.concurrent.duration.Duration

import org.apache.spark.{FutureAction, Partition, ShuffleDependency, SparkContext, TaskContext}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.CoalescedPartitionSpec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.HashedRelationBroadcastMode
import org.apache.spark.util.ThreadUtils

/**
 * What a join asks of its build side.
 *
 * @param needsRows false if it only asks whether a key is there
 */
private[shuttle] final case class RelationUse(
    mode: HashedRelationBroadcastMode,
    isRepeatable: Boolean,
    needsRows: Boolean
) {
  def canonicalized: RelationUse = copy(mode = mode.canonicalized)
}

/** The driver's handle on a relation that each executor builds for itself, from a shuffle on the workers. */
private[shuttle] final class WorkerRelation private (
    exchange: ShuffleExchangeExec,
    mode: HashedRelationBroadcastMode,
    isRepeatable: Boolean,
    val footprint: Footprint,
    denseLayout: Option[DenseLayout]
) {
  private val context = exchange.session.sparkContext

  /** Lends the relation's blocks a broadcast's id. Spark's cleaner then removes them once this is garbage. */
  private val anchor = context.broadcast(0)

  private val source = {
    val whole = exchange.getShuffleRDD(Array(CoalescedPartitionSpec(0, exchange.numPartitions)))
    new RelationSource(anchor.id, whole, whole.partitions.head, dependency, mode, footprint, denseLayout)
  }

  /** Has about every executor build the relation, which the join would have it do anyway, and say what shape it has. */
  private lazy val survey: FutureAction[Seq[Int]] = {
    val tasks = new SurveyRDD(context, source, Capacity.of(context).executors)
    RelationLedger.of(context).watch(tasks, this)
    tasks.collectAsync()
  }

  lazy val broadcast: Broadcast[AnyRef] = {
    val found = Shape(ThreadUtils.awaitResult(survey, Duration.Inf).head)
    // Keys that are unique in this run of the side need not be in the next.
    new WorkerBroadcast(source, if (found == Shape.UniqueKeys && !isRepeatable) Shape.AnyKeys else found)
  }

  def dependency: ShuffleDependency[_, _, _] = exchange.shuffleDependency

  def start(): FutureAction[_] = survey

  /** A task that needs it later builds it again. */
  def free(): Unit =
    context.env.blockManager.master.removeBroadcast(anchor.id, removeFromMaster = true, blocking = false)
}

private[shuttle] object WorkerRelation {
  private val ByUse = TreeNodeTag[TrieMap[RelationUse, WorkerRelation]]("shuttle.relations")

  /** Joins that use one exchange in the same way share a relation. It is kept on the exchange, to live as long. */
  def of(size: Measurement, use: RelationUse): WorkerRelation = synchronized {
    val exchange = size.exchange
    val relations = exchange.getTagValue(ByUse).getOrElse(TrieMap.empty[RelationUse, WorkerRelation])
    exchange.setTagValue(ByUse, relations)
    val fields = exchange.output.size
    val sparks = Footprint.of(use.mode.key, fields, size.rows, size.bytes)
    // The generated code names the relation's class, so every run of the side must give the same one.
    val mayBeDense = use.isRepeatable && Footprint.hasLongKey(use.mode.key) && !use.mode.isNullAware
    val layout = size.counts
      .filter(_ => mayBeDense && size.isPartitionedOnBound(use.mode.key))
      .flatMap(DenseLayout.of(_, fields, use.needsRows, sparks))
    val shared = use.canonicalized.copy(needsRows = use.needsRows || layout.isEmpty)
    relations.getOrElseUpdate(
      shared,
      new WorkerRelation(exchange, use.mode, use.isRepeatable, layout.fold(sparks)(_.footprint), layout)
    )
  }
}

/** Each task gives the number of the relation's shape. */
private final class SurveyRDD(@transient private val owner: SparkContext, source: RelationSource, tasks: Int)
    extends RDD[Int](owner, Seq(source.dependency)) {
  override protected def getPartitions: Array[Partition] = Array.tabulate(tasks)(SurveyPartition(_))

  override def compute(partition: Partition, context: TaskContext): Iterator[Int] =
    Iterator.single(SharedRelation.get(source, context).shape.id)
}

private final case class SurveyPartition(index: Int) extends Partition
