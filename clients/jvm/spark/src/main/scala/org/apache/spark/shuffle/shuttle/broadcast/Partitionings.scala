package org.apache.spark.shuffle.shuttle.broadcast

import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.EnsureRequirements
import org.apache.spark.sql.internal.SQLConf

/** Foresees how a join's side will be partitioned, before Spark has added its exchanges. */
private[shuttle] object Partitionings {
  def needsNoShuffle(side: SparkPlan, wanted: ClusteredDistribution): Boolean =
    serves(EnsureRequirements().apply(side).outputPartitioning, wanted)

  private def serves(partitioning: Partitioning, wanted: ClusteredDistribution): Boolean = partitioning match {
    // These keep equal keys together, but Spark would not line the other side up with them.
    case _: RangePartitioning | SinglePartition => false
    case several: PartitioningCollection => several.partitionings.exists(serves(_, wanted))
    // By default it must have all the keys. Spark puts the join's in its order.
    case hash: HashPartitioning if SQLConf.get.getConf(SQLConf.REQUIRE_ALL_CLUSTER_KEYS_FOR_CO_PARTITION) =>
      hash.satisfies(wanted) && wanted.clustering.forall(key => hash.expressions.exists(_.semanticEquals(key)))
    case _ => partitioning.satisfies(wanted)
  }
}
