package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.plans.physical.{ClusteredDistribution, RangePartitioning, SinglePartition}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.EnsureRequirements

/** Foresees how a join's side will be partitioned, before Spark has added its exchanges. */
private[shuttle] object Partitionings {
  def needsNoShuffle(side: SparkPlan, wanted: ClusteredDistribution): Boolean =
    EnsureRequirements().apply(side).outputPartitioning match {
      // These keep equal keys together, but Spark would not line the other side up with them.
      case _: RangePartitioning | SinglePartition => false
      case partitioning => partitioning.satisfies(wanted)
    }
}
