package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.{DeterministicLevel, RDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Cast, IsNull, Literal, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.types.{ByteType, IntegerType, LongType, ShortType}

/** Stands under a build side's exchange, and counts the rows that it passes through. */
private[shuttle] final case class CensusExec(partitioning: HashPartitioning, isRepeatable: Boolean, child: SparkPlan)
    extends UnaryExecNode {
  @transient private lazy val input = child.execute()

  @transient lazy val census: Census = {
    val accumulator = new Census(partitioning.numPartitions, input.getNumPartitions)
    sparkContext.register(accumulator)
    accumulator
  }

  override def nodeName: String = "ShuttleMeasure"

  override def output: Seq[Attribute] = child.output

  override def stringArgs: Iterator[Any] = Iterator.empty

  /** Counting does not change what an exchange holds, so it must not keep Spark from reusing it. */
  override protected def doCanonicalize(): SparkPlan = child.canonicalized

  override protected def doExecute(): RDD[InternalRow] = {
    val tinyShare = Estimates.tinyBytes / math.max(1, input.getNumPartitions)
    new CensusRDD(input, output, partitioning, census, tinyShare, isRepeatable)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

private final class CensusRDD(
    input: RDD[InternalRow],
    columns: Seq[Attribute],
    partitioning: HashPartitioning,
    census: Census,
    tinyShare: Long,
    isRepeatable: Boolean
) extends RDD[InternalRow](input) {
  override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

  /** All tasks of a broadcast join must see one build side, so Spark must roll them back if this one runs again. */
  override protected def getOutputDeterministicLevel: DeterministicLevel.Value =
    if (isRepeatable) super.getOutputDeterministicLevel else DeterministicLevel.INDETERMINATE

  override def compute(split: Partition, context: TaskContext): Iterator[InternalRow] = new Iterator[InternalRow] {
    private val rows = firstParent[InternalRow].iterator(split, context)
    private val counts = new Counts(partitioning.numPartitions)
    private val pack = new RowPack(tinyShare)
    private val numericKey = partitioning.expressions match {
      case Seq(key) if Seq(ByteType, ShortType, IntegerType, LongType).contains(key.dataType) => Cast(key, LongType)
      case _ => Literal(null, LongType)
    }
    private val classify = UnsafeProjection.create(
      Seq(partitioning.partitionIdExpression, IsNull(partitioning.expressions.head), numericKey),
      columns
    )

    override def hasNext: Boolean = rows.hasNext || {
      if (census.isZero) {
        census.add(MapReport(split.index, counts, pack.result))
      }
      false
    }

    override def next(): InternalRow = {
      val row = rows.next().asInstanceOf[UnsafeRow]
      val classified = classify(row)
      val target = classified.getInt(0)
      counts.rows(target) += 1
      counts.bytes(target) += row.getSizeInBytes
      counts.hasNullKey ||= classified.getBoolean(1)
      counts.maxRowBytes = math.max(counts.maxRowBytes, row.getSizeInBytes)
      if (!classified.isNullAt(2)) {
        counts.lowestKey = math.min(counts.lowestKey, classified.getLong(2))
        counts.highestKey = math.max(counts.highestKey, classified.getLong(2))
      }
      pack.add(row)
      row
    }
  }
}
