package org.apache.spark.shuffle.shuttle

import scala.reflect.ClassTag
import scala.util.Random
import scala.util.hashing.MurmurHash3

import org.apache.spark.{HashPartitioner, SparkConf}
import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.serializer.{JavaSerializer, KryoSerializer, Serializer}
import org.apache.spark.sql.{DataFrame, SparkSession}

/** Jobs whose answers can be compared between stock Spark and Shuttle. */
object Jobs {
  type Job = SparkSession => Any

  final class Box(var value: Int) extends Serializable

  /** The number of records, and a sum of hashes of each with its partition. */
  def digest(records: RDD[_]): (Long, Long) =
    records
      .mapPartitionsWithIndex((index, part) =>
        part.map(record => (1L, MurmurHash3.stringHash(s"$index $record").toLong))
      )
      .fold((0L, 0L))((a, b) => (a._1 + b._1, a._2 + b._2))

  def rows(frame: DataFrame): Seq[String] = frame.collect().map(_.toString).toSeq.sorted

  def pairs(spark: SparkSession, count: Int = 40000, keys: Int = 3000): RDD[(Int, String)] =
    spark.sparkContext.parallelize(0 until count, 4).map(i => (i * 31 % keys, s"value $i"))

  def table(spark: SparkSession, count: Long = 50000): DataFrame =
    spark.range(0, count, 1, 4).selectExpr("id", "id % 1000 as k", "if(id % 7 = 0, null, md5(string(id))) as s")

  def shuffled[V: ClassTag](input: RDD[(Int, V)], partitions: Int, serializer: Serializer): ShuffledRDD[Int, V, V] =
    new ShuffledRDD[Int, V, V](input, new HashPartitioner(partitions)).setSerializer(serializer)

  def javaSerializer: Serializer = new JavaSerializer(new SparkConf(false))

  def kryoSerializer: Serializer = new KryoSerializer(new SparkConf(false))

  val sql: Seq[(String, Job)] = Seq(
    "aggregate" -> (spark => rows(table(spark).groupBy("k").agg("s" -> "max", "id" -> "sum"))),
    "join" -> (spark =>
      rows(table(spark).as("a").join(table(spark, 3000).as("b"), "k").selectExpr("sum(hash(a.s, b.id))"))
    ),
    "order by" -> (spark => table(spark).orderBy("s", "id").collect().toSeq),
    "window" -> (spark => rows(table(spark).selectExpr("id", "lag(s) over (partition by k order by id)"))),
    "round robin" -> (spark => digest(table(spark).repartition(5).rdd)),
    "rows with no columns" -> (spark => table(spark).select().repartition(3).rdd.count()),
    "nested types" -> (spark =>
      rows(table(spark, 2000).selectExpr("k", "array(s, s) a", "map(id, s) m", "struct(id, s) t").repartition(3))
    ),
    "rows around the size of a batch" -> (spark =>
      digest(spark.range(0, 80, 1, 2).selectExpr("id", "repeat('x', int(65490 + id)) s").repartition(3).rdd)
    )
  )

  val rdd: Seq[(String, Job)] = Seq[(String, Job)](
    "sortByKey" -> (spark => pairs(spark).sortByKey(numPartitions = 3).keys.collect().toSeq),
    "groupByKey" -> (spark => digest(pairs(spark).groupByKey(3).mapValues(_.toList.sorted))),
    "a reused object, Kryo" -> (spark => reusing(pairs(spark), kryoSerializer)),
    // Unless it is reset, Java's stream writes a reference in place of an object that it has seen.
    "a reused object, Java" -> (spark =>
      reusing(pairs(spark), new JavaSerializer(new SparkConf(false).set("spark.serializer.objectStreamReset", "1")))
    ),
    "cogroup" -> (spark => digest(pairs(spark, 3000).join(pairs(spark, 5000), 3))),
    "null keys and values" -> (spark =>
      digest(
        pairs(spark).map(pair => (if (pair._1 < 9) null else pair._2, null: String)).partitionBy(new HashPartitioner(3))
      )
    )
  ) ++ Seq("Java" -> (() => javaSerializer), "Kryo" -> (() => kryoSerializer)).flatMap { case (name, serializer) =>
    withSerializer(serializer).map { case (job, run) => (s"$job, $name", run) }
  }

  private def withSerializer(serializer: () => Serializer): Seq[(String, Job)] = Seq(
    "few partitions" -> (spark => digest(shuffled(pairs(spark, 100000), 2, serializer()))),
    "past the bypass threshold" -> (spark => digest(shuffled(pairs(spark), 250, serializer()).coalesce(2).map(_._2))),
    "key ordering" -> (spark =>
      shuffled(pairs(spark), 3, serializer()).setKeyOrdering(Ordering.Int).keys.collect().toSeq
    ),
    "map-side combine" -> (spark => digest(combined(pairs(spark), serializer()))),
    "large records" -> (spark => digest(shuffled(large(spark), 2, serializer()).mapValues(MurmurHash3.bytesHash)))
  )

  /** The combiner's type differs from the value's, so mixing the two up cannot pass. */
  def combined(input: RDD[(Int, String)], serializer: Serializer): RDD[(Int, Long)] =
    input.combineByKey[Long](
      (value: String) => value.hashCode.toLong,
      (sum: Long, value: String) => sum + value.hashCode,
      (a: Long, b: Long) => a + b,
      new HashPartitioner(3),
      mapSideCombine = true,
      serializer
    )

  private def reusing(input: RDD[(Int, String)], serializer: Serializer): (Long, Long) = {
    val boxes = input.mapPartitions { part =>
      val box = new Box(0)
      part.map { case (key, value) =>
        box.value = value.hashCode
        (key, box)
      }
    }
    digest(shuffled(boxes, 3, serializer).mapValues(_.value))
  }

  private def large(spark: SparkSession): RDD[(Int, Array[Byte])] =
    spark.sparkContext.parallelize(0 until 24, 2).map { i =>
      val bytes = new Array[Byte](if (i % 3 == 0) 3000000 else i)
      new Random(i).nextBytes(bytes)
      (i, bytes)
    }
}
