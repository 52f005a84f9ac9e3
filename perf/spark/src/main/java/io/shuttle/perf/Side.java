package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One contender's processes, which live as long as a job. */
final class Side implements AutoCloseable {
    private static final Duration FREE_LIMIT = Duration.ofSeconds(60);
    private static final Duration COLLECTION_INTERVAL = Duration.ofSeconds(1);
    private static final Duration IDLE_LIMIT = Duration.ofSeconds(5);
    private static final long IDLE_WINDOW_MILLIS = 100;
    private static final double IDLE_CPU_SECONDS = 0.015;

    private final Contender contender;

    /** Null if the contender uses none. */
    private Worker worker;

    private SparkProcess spark;

    Side(Contender contender) {
        this.contender = contender;
    }

    /** Starts the processes. The caller closes this side even if that fails. */
    void start(Testbed testbed, List<String> jobFlags) throws Exception {
        List<String> flags = new ArrayList<>(jobFlags);
        flags.addAll(SparkProcess.asFlags(contender.settings()));
        List<Path> jars = new ArrayList<>();
        if (contender.usesWorker()) {
            worker = testbed.startWorker();
            worker.awaitReady();
            flags.add("-Dspark.shuttle.workers=" + worker.address());
            jars.add(testbed.pluginJar);
        }
        spark = testbed.startSpark(contender.name(), flags, jars);
    }

    Contender contender() {
        return contender;
    }

    void registerTpch(String tables) throws IOException, InterruptedException {
        spark.run(driver -> TpchTables.register(driver.spark(), tables));
    }

    void set(String key, String value) throws IOException, InterruptedException {
        spark.run(driver -> driver.spark().conf().set(key, value));
    }

    Outcome run(Query query) throws IOException, InterruptedException {
        Worker.Usage before = workerUsage();
        double cpuBefore = spark.cpuSeconds();
        SparkDriver.Execution execution = spark.call(driver -> driver.execute(query));
        double cpuAfter = spark.cpuSeconds();
        Worker.Usage after = workerUsage();

        StageTotals.Bytes bytes = spark.call(driver -> driver.stageTotals().take());
        Sample sample = new Sample(
                execution.wallSeconds(),
                cpuAfter - cpuBefore,
                after.cpuSeconds() - before.cpuSeconds(),
                bytes.shuffled(),
                bytes.spilledFromMemory(),
                bytes.spilledToDisk(),
                after.pushedBytes() - before.pushedBytes(),
                after.fetchedBytes() - before.fetchedBytes(),
                after.sortedBytes() - before.sortedBytes(),
                after.spilledBytes() - before.spilledBytes());
        return new Outcome(contender, execution.rows(), execution.joins(), sample, spark.hasShuffleFiles());
    }

    /** Leaves nothing of the last run to slow the next one, on this side or another. */
    void settle() throws Exception {
        if (!Poll.until(FREE_LIMIT, this::freeShuffles)) {
            throw new Failure("%s still holds shuffle data after %d s", contender.name(), FREE_LIMIT.toSeconds());
        }
        // The JIT compiler works on after a query. A JVM that never rests is no error, only noise.
        Poll.until(IDLE_LIMIT, this::isIdle);
    }

    long workerPeakResidentBytes() throws IOException {
        return worker == null ? 0 : worker.peakResidentBytes();
    }

    @Override
    public void close() {
        if (spark != null) {
            spark.close();
        }
        if (worker != null) {
            worker.close();
        }
    }

    /** Spark drops a shuffle once the garbage collector finds it unreachable. */
    private boolean freeShuffles() throws Exception {
        spark.run(driver -> System.gc());
        return Poll.until(COLLECTION_INTERVAL, this::holdsNoShuffle);
    }

    private boolean holdsNoShuffle() throws IOException {
        return !spark.hasShuffleFiles() && (worker == null || worker.holdsNoShuffle());
    }

    private boolean isIdle() throws IOException, InterruptedException {
        double before = spark.cpuSeconds();
        Thread.sleep(IDLE_WINDOW_MILLIS);
        return spark.cpuSeconds() - before < IDLE_CPU_SECONDS;
    }

    private Worker.Usage workerUsage() throws IOException {
        return worker == null ? Worker.Usage.NONE : worker.usage();
    }
}
