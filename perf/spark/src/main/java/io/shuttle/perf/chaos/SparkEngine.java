package io.shuttle.perf.chaos;

import java.io.IOException;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/** Spark in local mode. Its arguments are the seed, and the plugin's timeout in milliseconds. */
final class SparkEngine implements Engine {
    /** Far more tries than Spark's own 4, since faults come far more often than in any cluster. */
    private static final int TRIES = 40;

    private static final Map<String, String> SETTINGS = Map.ofEntries(
            Map.entry("spark.master", "local[2," + TRIES + "]"),
            Map.entry("spark.app.name", "chaos"),
            Map.entry("spark.ui.enabled", "false"),
            Map.entry("spark.driver.host", "127.0.0.1"),
            Map.entry("spark.driver.bindAddress", "127.0.0.1"),
            Map.entry("spark.stage.maxConsecutiveAttempts", Integer.toString(TRIES)),
            // Hadoop's client would wait for many seconds each time that a block has no sound copy.
            Map.entry("spark.hadoop.dfs.client.retry.window.base", "50"),
            // Sessions then share their generated code.
            Map.entry("spark.sql.artifact.isolation.enabled", "false"),
            // Adaptive execution coalesces, splits and broadcasts at the sizes of these jobs.
            Map.entry("spark.sql.shuffle.partitions", "12"),
            Map.entry("spark.sql.autoBroadcastJoinThreshold", "64k"),
            Map.entry("spark.sql.adaptive.advisoryPartitionSizeInBytes", "10m"),
            Map.entry("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "10m"),
            Map.entry("spark.sql.adaptive.skewJoin.skewedPartitionFactor", "2"),
            Map.entry("spark.sql.adaptive.forceOptimizeSkewedJoin", "true"));

    private final long seed;
    private final long timeoutMillis;

    private SparkSession spark;
    private SparkJobs jobs;
    private RerunCounter reruns;

    private SparkEngine(long seed, long timeoutMillis) {
        this.seed = seed;
        this.timeoutMillis = timeoutMillis;
    }

    public static void main(String[] arguments) throws IOException {
        Commands.obey(new SparkEngine(Long.parseLong(arguments[0]), Long.parseLong(arguments[1])));
    }

    @Override
    public Collection<String> jobs() {
        return SparkJobs.ALL.keySet();
    }

    @Override
    public void startStock() {
        start(Map.of());
    }

    @Override
    public void start(String workers, int replicas) {
        start(Map.of(
                "spark.plugins",
                "io.shuttle.spark.ShuttlePlugin",
                "spark.shuffle.manager",
                "org.apache.spark.shuffle.shuttle.ShuttleShuffleManager",
                "spark.shuttle.workers",
                workers,
                "spark.shuttle.replicas",
                Integer.toString(replicas),
                "spark.shuttle.timeout",
                timeoutMillis + "ms"));
    }

    @Override
    public Digest run(String job) {
        try {
            return SparkJobs.ALL.get(job).apply(jobs);
        } finally {
            dropShuffles(spark.sparkContext());
        }
    }

    @Override
    public int reruns() throws TimeoutException {
        spark.sparkContext().listenerBus().waitUntilEmpty();
        return reruns.take();
    }

    private void start(Map<String, String> shuttleSettings) {
        if (spark != null) {
            spark.stop();
        }
        SparkConf conf = new SparkConf(false);
        SETTINGS.forEach(conf::set);
        shuttleSettings.forEach(conf::set);
        spark = SparkSession.builder().config(conf).getOrCreate();
        jobs = new SparkJobs(spark, seed, !shuttleSettings.isEmpty());
        reruns = new RerunCounter();
        spark.sparkContext().addSparkListener(reruns);
    }

    /** Spark would wait for the garbage collector, and faults would then hit data that nobody will read. */
    private static void dropShuffles(SparkContext context) {
        MapOutputTrackerMaster tracker = (MapOutputTrackerMaster) context.env().mapOutputTracker();
        scala.collection.Iterator<Object> shuffles = tracker.shuffleStatuses().keysIterator();
        while (shuffles.hasNext()) {
            context.cleaner().get().doCleanupShuffle((Integer) shuffles.next(), true);
        }
    }
}
