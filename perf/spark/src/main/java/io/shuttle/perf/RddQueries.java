package io.shuttle.perf;

import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** The three classic shuffles of RDDs, on pairs of a number and 40 bytes. Each key comes four times on average. */
final class RddQueries {
    private static final long RECORDS = 8_000_000;
    private static final int MAP_TASKS = 16;
    private static final int PARTITIONS = 32;

    private RddQueries() {}

    static List<Query> all(double scale) {
        long records = SyntheticQueries.scaled(RECORDS, scale);
        return List.of(
                Query.of("groupByKey", spark -> sum(groupByKey(pairs(spark, records)))),
                Query.of("reduceByKey", spark -> sum(reduceByKey(pairs(spark, records)))),
                Query.of("sortByKey", spark -> sum(sortByKey(pairs(spark, records)))));
    }

    private static JavaRDD<Long> groupByKey(JavaPairRDD<Long, String> pairs) {
        return pairs.groupByKey(PARTITIONS).map(group -> {
            long values = 0;
            for (String value : group._2()) {
                values += value.hashCode();
            }
            return hash(group._1(), values);
        });
    }

    private static JavaRDD<Long> reduceByKey(JavaPairRDD<Long, String> pairs) {
        return pairs.reduceByKey((one, other) -> one.compareTo(other) > 0 ? one : other, PARTITIONS)
                .map(pair -> hash(pair._1(), pair._2().hashCode()));
    }

    private static JavaRDD<Long> sortByKey(JavaPairRDD<Long, String> pairs) {
        return pairs.sortByKey(true, PARTITIONS).mapPartitions(partition -> {
            long lastKey = Long.MIN_VALUE;
            long hashes = 0;
            while (partition.hasNext()) {
                Tuple2<Long, String> pair = partition.next();
                if (pair._1() < lastKey) {
                    throw new Failure("sortByKey's output is out of order");
                }
                lastKey = pair._1();
                hashes += hash(lastKey, pair._2().hashCode());
            }
            return List.of(hashes).iterator();
        });
    }

    private static JavaPairRDD<Long, String> pairs(SparkSession spark, long records) {
        return JavaSparkContext.fromSparkContext(spark.sparkContext())
                .parallelize(IntStream.range(0, MAP_TASKS).boxed().toList(), MAP_TASKS)
                .flatMapToPair(task -> pairsOfTask(task, records));
    }

    private static Iterator<Tuple2<Long, String>> pairsOfTask(int task, long records) {
        SplittableRandom random = new SplittableRandom(task);
        return LongStream.range(0, 1 + records / MAP_TASKS)
                .mapToObj(unused -> new Tuple2<>(random.nextLong(1 + records / 4), SyntheticQueries.phrase(random, 40)))
                .iterator();
    }

    /** Ties a value to its key, so that a sum of these shows a swap. */
    private static long hash(long key, long value) {
        return new SplittableRandom(key * 31 + value).nextLong();
    }

    private static Query.Answer sum(JavaRDD<Long> hashes) {
        return Query.Answer.of(RowFactory.create(hashes.fold(0L, Long::sum)));
    }
}
