package org.apache.spark.shuffle.shuttle.exchange

import org.apache.spark.{Partition, Partitioner, ShuffleDependency}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.util.Utils

/** Spark's exchange, with `KeyRanges` for its range partitioner and a `LightShuffledRDD` for its output. */
private[shuttle] trait TunedExchange extends ShuffleExchangeExec {
  @transient private lazy val wholeOutput = lightened(new ShuffledRowRDD(shuffleDependency, metrics))

  @transient override lazy val shuffleDependency: ShuffleDependency[Int, InternalRow, InternalRow] = {
    val partitioning = KeyRanges.of(this).fold(outputPartitioning)(KeyRanges.sample(_, this))
    val serializer = new UnsafeRowSerializer(child.output.size, longMetric("dataSize"))
    val dependency =
      ShuffleExchangeExec.prepareShuffleDependency(inputRDD, child.output, partitioning, serializer, metrics)

    val partitions = longMetric("numPartitions")
    partitions.set(dependency.partitioner.numPartitions.toLong)
    val execution = sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(sparkContext, execution, Seq(partitions))
    dependency
  }

  override def getShuffleRDD(specs: Array[ShufflePartitionSpec]): RDD[InternalRow] =
    lightened(new ShuffledRowRDD(shuffleDependency, metrics, specs))

  override protected def doExecute(): RDD[InternalRow] = wholeOutput

  override protected def withNewChildInternal(newChild: SparkPlan): ShuffleExchangeExec =
    TuneExchanges.tune(copy(child = newChild))

  private def lightened(full: ShuffledRowRDD): RDD[InternalRow] =
    if (full.getNumPartitions >= TuneExchanges.ManyPartitions) new LightShuffledRDD(full, metrics) else full
}

/**
 * Spark's RDD holds a description of each partition, which every task deserializes and none reads, since it has its own.
 * That takes time by the square of the partitions. This one sends them only to a task that asks.
 */
private final class LightShuffledRDD(full: ShuffledRowRDD, metrics: Map[String, SQLMetric])
    extends ShuffledRowRDD(full.dependency, metrics, Array.empty[ShufflePartitionSpec]) {
  override val partitioner: Option[Partitioner] = full.partitioner

  // As bytes, since Kryo may be set to refuse classes that Spark has not registered.
  private val descriptions = full.context.broadcast(Utils.serialize(full.partitions))

  override def getPartitions: Array[Partition] = Utils.deserialize[Array[Partition]](descriptions.value)
}
