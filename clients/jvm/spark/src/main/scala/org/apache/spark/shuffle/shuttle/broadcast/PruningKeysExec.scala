package org.apache.spark.shuffle.shuttle.broadcast

import scala.collection.mutable

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.QueryPlan
import org.apache.spark.sql.execution.{BaseSubqueryExec, SparkPlan, UnaryExecNode}
import org.apache.spark.util.Utils

/** The distinct keys of a build side, for pruning partitions. Only they go to the driver, and only up to a limit. */
private[shuttle] final case class PruningKeysExec(name: String, keys: Seq[Expression], child: SparkPlan)
    extends BaseSubqueryExec
    with UnaryExecNode {

  @transient override lazy val output: Seq[Attribute] =
    keys.map(key => AttributeReference("key", key.dataType, key.nullable)())

  /** None if there are too many. */
  @transient lazy val distinctKeys: Option[Array[InternalRow]] = {
    val input = child.execute()
    val taskBytes = PruningKeysExec.MaxBytes / math.max(1, input.getNumPartitions)
    val packs = PruningKeysExec.packDistinct(input, BindReferences.bindReferences(keys, child.output), taskBytes)
    if (packs.size == input.getNumPartitions) {
      Some(packs.flatMap(RowPack.rows(_, keys.size)).distinct.toArray[InternalRow])
    } else {
      logInfo(s"Shuttle prunes no partitions by $name, whose keys are over ${Utils.bytesToString(taskBytes)} in a task")
      None
    }
  }

  override def nodeName: String = "ShuttlePruningKeys"

  override def executeCollect(): Array[InternalRow] = distinctKeys.get

  override protected def doExecute(): RDD[InternalRow] =
    throw new UnsupportedOperationException(s"$nodeName can only be collected")

  override protected def doCanonicalize(): SparkPlan =
    PruningKeysExec("pruning", keys.map(QueryPlan.normalizeExpressions(_, child.output)), child.canonicalized)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}

private object PruningKeysExec {

  /** Two million numbers. */
  private val MaxBytes = 32L << 20

  /** A task whose keys are over its limit gives no pack. */
  private def packDistinct(input: RDD[InternalRow], keys: Seq[Expression], taskBytes: Long): Seq[Array[Byte]] = {
    val packs = input.mapPartitionsInternal { rows =>
      val project = UnsafeProjection.create(keys)
      val seen = mutable.HashSet.empty[UnsafeRow]
      val pack = new RowPack(taskBytes)
      while (!pack.isOverLimit && rows.hasNext) {
        val key = project(rows.next())
        if (!key.anyNull && !seen(key)) {
          seen += key.copy()
          pack.add(key)
        }
      }
      pack.result.iterator
    }
    packs.collect().toList
  }
}
