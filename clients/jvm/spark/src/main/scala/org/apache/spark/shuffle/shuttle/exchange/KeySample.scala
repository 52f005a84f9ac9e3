package org.apache.spark.shuffle.shuttle.exchange

import java.util.{Arrays, SplittableRandom}

import scala.collection.mutable.ArrayBuffer

import org.apache.spark.{RangePartitioner, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.shuttle.sort.{KeyEncoder, KeyOrder}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.internal.SQLConf

/** Some keys of one input partition, each as likely as any other, and the number of its rows. */
private final case class KeySample(keys: Array[Array[Byte]], rows: Long) {
  def weighted: Seq[(Array[Byte], Float)] = keys.toSeq.map((_, rows.toFloat / keys.length))
}

private object KeySample {
  // These two are Spark's, so that the partitions are as even as its own.
  private val MaxKeys = 1e6
  private val Oversampling = 3

  private implicit val byBytes: Ordering[Array[Byte]] = (one, other) => Arrays.compareUnsigned(one, other)

  /** An input partition with far more than an even share of the rows is sampled again, with its true share of the keys. */
  def bounds(input: RDD[InternalRow], order: KeyOrder, partitions: Int): Array[Array[Byte]] =
    if (partitions <= 1 || input.partitions.isEmpty) {
      Array.empty
    } else {
      val keys = math.min(MaxKeys, SQLConf.get.rangeExchangeSampleSizePerPartition.toDouble * partitions)
      val evenSize = math.ceil(Oversampling * keys / input.getNumPartitions).toInt
      def draw(indices: Seq[Int], sizes: Map[Int, Int]) =
        indices.zip(
          input.context.runJob(input, new Reservoir(order, evenSize, sizes), indices).map((KeySample.apply _).tupled)
        )

      val first = draw(input.partitions.indices, Map.empty)
      val share = math.min(1, keys / math.max(1, first.map(_._2.rows).sum))
      val (large, even) = first.partition { case (_, sample) => share * sample.rows > evenSize }
      val sizes = large.map { case (index, sample) => index -> math.ceil(share * sample.rows).toInt }.toMap
      val samples = if (large.isEmpty) even else even ++ draw(large.map(_._1), sizes)
      val candidates = ArrayBuffer(samples.flatMap(_._2.weighted): _*)
      RangePartitioner.determineBounds(candidates, math.min(partitions, candidates.size))
    }
}

/**
 * Encodes only the keys that it takes. It is no closure, since Spark spends milliseconds on cleaning each of those. It
 * returns a tuple, since Kryo may be set to refuse classes that Spark has not registered.
 */
private final class Reservoir(order: KeyOrder, evenSize: Int, sizes: Map[Int, Int])
    extends ((TaskContext, Iterator[InternalRow]) => (Array[Array[Byte]], Long))
    with Serializable {
  override def apply(context: TaskContext, rows: Iterator[InternalRow]): (Array[Array[Byte]], Long) = {
    val size = sizes.getOrElse(context.partitionId(), evenSize)
    val random = new SplittableRandom(context.partitionId().toLong)
    val encoder = new KeyEncoder(order)
    val keys = ArrayBuffer.empty[Array[Byte]]
    var count = 0L
    while (rows.hasNext) {
      val row = rows.next().asInstanceOf[UnsafeRow]
      count += 1
      if (count <= size) {
        keys += encoder.encode(row).toArray
      } else {
        val place = random.nextDouble() * count
        if (place < size) {
          keys(place.toInt) = encoder.encode(row).toArray
        }
      }
    }
    (keys.toArray, count)
  }
}
