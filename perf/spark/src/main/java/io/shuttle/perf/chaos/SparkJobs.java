package io.shuttle.perf.chaos;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.types.DataTypes;
import scala.Tuple2;

/** Short jobs that between them take every path of the plugin. Each hashes all the bytes that it has shuffled. */
final class SparkJobs {
    static final Map<String, Function<SparkJobs, Digest>> ALL = new TreeMap<>(Map.of(
            "rdd-group", SparkJobs::rddGroup,
            "rdd-sort", SparkJobs::rddSort,
            "rdd-round-robin", SparkJobs::rddRoundRobin,
            "sql-order-by", SparkJobs::sqlOrderBy,
            "sql-window", SparkJobs::sqlWindow,
            "sql-skewed-join", SparkJobs::sqlSkewedJoin,
            "sql-broadcast-join", SparkJobs::sqlBroadcastJoin,
            "sql-round-robin", SparkJobs::sqlRoundRobin));

    private static final int MAPS = 4;
    private static final int PARTITIONS = 6;
    private static final int KEYS = 2000;
    private static final String MERGE = "ShuttleMergingRead";

    private final SparkSession spark;
    private final long seed;
    private final boolean onShuttle;

    SparkJobs(SparkSession spark, long seed, boolean onShuttle) {
        this.spark = spark;
        this.seed = seed;
        this.onShuttle = onShuttle;
        spark.udf().register("payload", (UDF1<Long, byte[]>) row -> Payloads.of(seed, row), DataTypes.BinaryType);
        spark.udf()
                .register(
                        "scatter",
                        (UDF2<Long, Integer, Long>) (row, bound) -> Payloads.key(seed, row, bound),
                        DataTypes.LongType);
        view("facts", "id, scatter(id, %d) AS k".formatted(KEYS), Payloads.ROWS);
        view("skewed", "id, IF(id %% 2 = 0, 7, scatter(id, %d)) AS k".formatted(KEYS), Payloads.ROWS);
        view("halved", "id, scatter(id, %d) AS k".formatted(KEYS), Payloads.ROWS / 2);
        view("dimension", "id AS k", KEYS);
    }

    private Digest rddGroup() {
        return Digest.ofAnyOrder(pairs(Payloads.ROWS, KEYS)
                .groupByKey(PARTITIONS)
                .map(group -> {
                    long sum = 0;
                    for (byte[] payload : group._2()) {
                        sum += Digest.hash(group._1(), payload);
                    }
                    return sum;
                })
                .collect());
    }

    private Digest rddSort() {
        return Digest.ofThisOrder(pairs(Payloads.ROWS, Long.MAX_VALUE)
                .sortByKey(false, PARTITIONS)
                .map(pair -> Digest.hash(pair._1(), pair._2()))
                .collect());
    }

    /**
     * Deals out rows that come in no fixed order, so a rerun deals them differently, and Spark must roll back whatever
     * read the first deal. It cannot roll back a result stage of which a task has finished, so that has only one.
     */
    private Digest rddRoundRobin() {
        return Digest.ofAnyOrder(pairs(Payloads.ROWS / 2, KEYS)
                .partitionBy(new HashPartitioner(MAPS))
                .repartition(PARTITIONS)
                .mapToPair(pair -> new Tuple2<>(pair._1(), Digest.hash(pair._1(), pair._2())))
                .reduceByKey(Long::sum, 1)
                .values()
                .collect());
    }

    private Digest sqlOrderBy() {
        return Digest.ofThisOrder(hashes("SELECT * FROM facts ORDER BY k DESC, id", MERGE));
    }

    private Digest sqlWindow() {
        String query =
                "SELECT *, row_number() OVER w, lag(id) OVER w FROM facts WINDOW w AS (PARTITION BY k ORDER BY id)";
        return Digest.ofAnyOrder(hashes(query, MERGE));
    }

    /** Tasks read the hot partition by ranges of maps. */
    private Digest sqlSkewedJoin() {
        String query = "SELECT /*+ MERGE(d) */ * FROM skewed s JOIN dimension d ON s.k = d.k";
        return Digest.ofAnyOrder(hashes(query, MERGE, "skewed"));
    }

    private Digest sqlBroadcastJoin() {
        String query = "SELECT /*+ BROADCAST(h) */ * FROM (SELECT /*+ REPARTITION(%d, k) */ * FROM halved) p"
                + " JOIN halved h ON p.id = h.id";
        return Digest.ofAnyOrder(hashes(query.formatted(PARTITIONS), "ShuttleBroadcast"));
    }

    private Digest sqlRoundRobin() {
        String query = "SELECT /*+ REPARTITION(%d) */ * FROM (SELECT * FROM halved DISTRIBUTE BY k SORT BY k)";
        return Digest.ofAnyOrder(hashes(query.formatted(PARTITIONS), "RoundRobinPartitioning"));
    }

    private JavaPairRDD<Long, byte[]> pairs(int rows, long keys) {
        long seed = this.seed;
        return spark.range(0, rows, 1, MAPS)
                .javaRDD()
                .mapToPair(row -> new Tuple2<>(Payloads.key(seed, row, keys), Payloads.of(seed, row)));
    }

    private void view(String name, String columns, int rows) {
        spark.sql("SELECT %s, payload(id) AS payload FROM range(0, %d, 1, %d)".formatted(columns, rows, MAPS))
                .createOrReplaceTempView(name);
    }

    /** Fails if the plan that ran on Shuttle lacks what the job is there to test. */
    private List<Long> hashes(String query, String... planParts) {
        Dataset<Long> hashes = spark.sql(query).selectExpr("xxhash64(*)").as(Encoders.LONG());
        List<Long> collected = hashes.collectAsList();
        String plan = hashes.queryExecution().executedPlan().toString();
        for (String part : planParts) {
            if (onShuttle && !plan.contains(part)) {
                throw new IllegalStateException("The plan has no " + part + ": " + plan);
            }
        }
        return collected;
    }
}
