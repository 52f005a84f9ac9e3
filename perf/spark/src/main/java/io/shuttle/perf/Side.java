package io.shuttle.perf;

import java.io.IOException;
import java.time.Duration;
import java.util.Map;

/** One contender's Spark, which lives as long as a job, and the service that it shuffles through. */
record Side(Contender contender, SparkProcess spark, Service service) {
    private static final Duration FREE_LIMIT = Duration.ofSeconds(60);
    private static final Duration COLLECTION_INTERVAL = Duration.ofSeconds(1);
    private static final Duration IDLE_LIMIT = Duration.ofSeconds(5);
    private static final long IDLE_WINDOW_MILLIS = 100;
    private static final double IDLE_CPU_SECONDS = 0.025;

    void set(String key, String value) throws IOException, InterruptedException {
        spark.run(driver -> driver.spark().conf().set(key, value));
    }

    Outcome run(Query query) throws IOException, InterruptedException {
        service.processes().takePeakResidentBytes();
        Service.Usage before = service.usage();
        double cpuBefore = spark.cpuSeconds();
        long wireBefore = Link.bytesOnTheWire();
        SparkDriver.Execution execution = spark.call(driver -> driver.execute(query));
        long wireBytes = Link.bytesOnTheWire() - wireBefore;
        double cpuSeconds = spark.cpuSeconds() - cpuBefore;
        Service.Usage used = service.usage().since(before);

        StageTotals.Bytes bytes = spark.call(driver -> driver.stageTotals().take());
        Sample sample = new Sample(
                execution.wallSeconds(),
                cpuSeconds,
                used.cpuSeconds(),
                bytes.shuffled(),
                bytes.spilled(),
                wireBytes,
                used.pushedBytes(),
                used.fetchedBytes(),
                used.sortedBytes(),
                used.spilledBytes(),
                service.processes().takePeakResidentBytes());
        return new Outcome(contender, execution.rows(), execution.joins(), sample, spark.hasShuffleFiles());
    }

    /** Runs a query, and counts what its tasks do. */
    Map<Activity, Integer> sample(Query query) throws IOException, InterruptedException {
        return spark.call(driver -> {
            try (Sampler sampler = new Sampler()) {
                driver.execute(query);
                return sampler.counts();
            }
        });
    }

    /** Leaves nothing of the last run to slow the next one, on this side or another. */
    void settle() throws Exception {
        if (!Poll.until(FREE_LIMIT, this::freeShuffles)) {
            throw new Failure("%s still holds shuffle data after %d s", contender.name(), FREE_LIMIT.toSeconds());
        }
        // The JIT compiler works on after a query. A JVM that never rests is no error, only noise.
        Poll.until(IDLE_LIMIT, this::isIdle);
    }

    /** Spark drops a shuffle once the garbage collector finds it unreachable. */
    private boolean freeShuffles() throws Exception {
        spark.run(driver -> System.gc());
        return Poll.until(COLLECTION_INTERVAL, () -> !spark.hasShuffleFiles() && service.holdsNoShuffle());
    }

    private boolean isIdle() throws InterruptedException {
        double before = cpuSeconds();
        Thread.sleep(IDLE_WINDOW_MILLIS);
        return cpuSeconds() - before < IDLE_CPU_SECONDS;
    }

    private double cpuSeconds() {
        return spark.cpuSeconds() + service.processes().cpuSeconds();
    }
}
