package org.apache.spark.shuffle.shuttle

import scala.reflect.ClassTag

import org.apache.spark.{OneToOneDependency, Partition, ShuffleDependency, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.sort.KeyOrder

/** Marks the input of an exchange with the order of its keys. A plan has no other way to reach `registerShuffle`. */
private[shuttle] final class KeyedInputRDD[T: ClassTag](input: RDD[T], @transient val order: KeyOrder)
    extends RDD[T](input) {
  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(partition: Partition, context: TaskContext): Iterator[T] =
    firstParent[T].iterator(partition, context)
}

private[shuttle] object KeyedInputRDD {
  // An exchange adds one RDD that pairs rows with partitions, and for round robin one that sorts them before that.
  private val MaxSteps = 2

  /** None unless the shuffle is an exchange over marked input, whose rows take the fast path. */
  def orderOf(dependency: ShuffleDependency[_, _, _]): Option[KeyOrder] =
    if (RowFormat.of(dependency.serializer).isEmpty) None else find(dependency.rdd, MaxSteps)

  private def find(rdd: RDD[_], steps: Int): Option[KeyOrder] = (rdd, rdd.dependencies) match {
    case (marked: KeyedInputRDD[_], _) => Some(marked.order)
    case (_, Seq(parent: OneToOneDependency[_])) if steps > 0 => find(parent.rdd, steps - 1)
    case _ => None
  }
}
