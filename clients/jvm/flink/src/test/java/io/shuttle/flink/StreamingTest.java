package io.shuttle.flink;

import static io.shuttle.flink.testing.Jobs.byNumber;
import static io.shuttle.flink.testing.Jobs.digest;
import static io.shuttle.flink.testing.Jobs.records;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.flink.testing.Hold;
import io.shuttle.flink.testing.Jobs;
import io.shuttle.flink.testing.Shared;
import io.shuttle.flink.testing.TestCluster;
import io.shuttle.flink.testing.TestJob;
import io.shuttle.flink.testing.Totals;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestWorker;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pipelined edges. The cluster's buffers are Flink's smallest, which leaves each gate a budget of about 50 KiB. */
class StreamingTest {
    private static final String PIPELINED = "shuttle.pipelined.enabled: true";
    private static final String CHECKPOINTS = "execution.checkpointing.interval: 100ms";
    private static final AtomicBoolean FAIL_ONCE = new AtomicBoolean();
    private static final AtomicLong PRODUCED = new AtomicLong();

    private static TestWorker worker;
    private static TestCluster cluster;

    @BeforeAll
    static void start() throws Exception {
        worker = new TestWorker("64MiB");
        cluster = new TestCluster(List.of(worker), 2, 2, PIPELINED, "taskmanager.memory.segment-size: 4kb");
    }

    @AfterAll
    static void stop() throws Exception {
        cluster.close();
        worker.close();
    }

    @Test
    void byDefaultAStreamingJobStaysOnNettyBesideABatchJob() throws Exception {
        Hold hold = new Hold();
        long pushed = Shared.total(TestWorker::pushedBytes);
        TestJob streaming = Shared.SHUTTLE.submit(
                job -> digest(
                        records(job, 2, 50_000, 100)
                                .rebalance()
                                .map(hold.atStart())
                                .setParallelism(2),
                        "consumer",
                        2),
                CHECKPOINTS,
                "execution.checkpointing.unaligned.enabled: true");
        hold.awaitArrivals(2);
        Shared.Twins batch = Shared.compare(job -> digest(byNumber(records(job, 2, 50_000, 100)), "consumer", 2));
        hold.open();

        assertEquals(batch.stock().results(), streaming.results());
        assertEquals(batch.pushedBytes(), Shared.total(TestWorker::pushedBytes) - pushed);
    }

    @Test
    void allKindsOfEdgeAndLargeRecordsGiveNettysResults() throws Exception {
        compare(job -> {
            DataStream<byte[]> records =
                    job.fromSequence(1, 20_000).map(number -> Jobs.record(number, number % 9000 == 0 ? 3 << 20 : 50));
            digest(byNumber(records), "partitioned", 4);
            digest(records.broadcast(), "broadcast", 2);
            digest(records.rescale(), "rescaled", 2);
        });
    }

    /** A window drops a record that comes after its watermark, and here a watermark follows every record. */
    @Test
    void watermarksKeepTheirPlace() throws Exception {
        TestJob job = compare(
                environment -> {
                    DataStream<Long> sums = environment
                            .fromSequence(1, 20_000)
                            .setParallelism(1)
                            .assignTimestampsAndWatermarks(Totals.watermarkAfterEachRecord())
                            .setParallelism(1)
                            .rebalance()
                            .map(number -> number)
                            .keyBy(number -> number % 5)
                            .window(TumblingEventTimeWindows.of(Duration.ofMillis(10)))
                            .reduce(Long::sum);
                    digest(sums, "consumer", 3, sum -> sum);
                },
                "execution.buffer-timeout.interval: 0ms");

        assertEquals(20_000L * 20_001 / 2, job.results().get("consumer sum"));
    }

    private static TestJob compare(Consumer<StreamExecutionEnvironment> job, String... settings) throws Exception {
        long fetched = worker.fetchedBytes();
        TestJob stock = Shared.STOCK.submit(job, settings);
        TestJob shuttle = cluster.submit(job, settings);
        assertEquals(stock.results(), shuttle.results());
        assertTrue(worker.fetchedBytes() > fetched + 100_000, "bytes went through the worker");
        return shuttle;
    }

    @Test
    void resultsAreExactlyOnceAcrossATaskFailureAndAKilledWorker() throws Exception {
        Hold lag = new Hold();
        long count = 400_000;
        TestJob stock = Shared.STOCK.submit(job -> totals(job, count, new Hold().open()), CHECKPOINTS);
        stock.await();
        TestJob job = cluster.submit(
                environment -> totals(environment, count, lag),
                CHECKPOINTS,
                "restart-strategy.type: fixed-delay",
                "restart-strategy.fixed-delay.attempts: 100",
                "restart-strategy.fixed-delay.delay: 200ms");

        awaitCheckpoints(job);
        FAIL_ONCE.set(true);
        Poll.until("the job has restarted", () -> job.attempts("consumer").get(0) > 0);
        awaitCheckpoints(job);
        int attempt = job.attempts("consumer").get(0);
        worker.crashAndRestart();
        Poll.until("the job has restarted again", () -> job.attempts("consumer").get(0) > attempt);
        awaitCheckpoints(job);
        lag.open();

        assertEquals(stock.results(), job.results());
        assertEquals(count, job.results().get("count"));
        assertTrue(worker.fetchedBytes() > 1_000_000);
    }

    /** The first producer is far behind the others until the hold opens, so its barriers come late. */
    private static void totals(StreamExecutionEnvironment job, long count, Hold lag) {
        DataStream<Long> numbers = job.fromSequence(1, count).map(number -> {
            if (!lag.isOpen()) {
                boolean first = number <= count / 3;
                if (first || number % 10 == 0) {
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(first ? 100 : 1));
                }
            }
            return number;
        });
        Totals.of(numbers.keyBy(number -> number % 64).map(number -> {
            if (FAIL_ONCE.getAndSet(false)) {
                throw new IllegalStateException("The test fails this task");
            }
            return number;
        }));
    }

    private static void awaitCheckpoints(TestJob job) {
        long before = job.completedCheckpoints();
        Poll.until("two more checkpoints are complete", () -> job.completedCheckpoints() >= before + 2);
    }

    @Test
    void aSlowConsumerSlowsItsProducersAndWhatIsConsumedIsTrimmed() throws Exception {
        Hold hold = new Hold();
        PRODUCED.set(0);
        long fetched = worker.fetchedBytes();
        // All comes of one record, so the task cannot stop between records.
        FlatMapFunction<Long, byte[]> flood = (seed, output) -> {
            byte[] record = Jobs.record(seed, 1000);
            while (true) {
                output.collect(record);
                PRODUCED.addAndGet(record.length);
            }
        };
        TestJob job = cluster.submit(
                environment -> digest(
                        environment
                                .fromSequence(1, 2)
                                .flatMap(flood, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                                .rebalance()
                                .map(hold.atStart()),
                        "consumer",
                        2),
                "parallelism.default: 2");
        AtomicLong last = new AtomicLong();
        AtomicLong stillPolls = new AtomicLong();
        Poll.until("the producers stand still", () -> {
            long now = PRODUCED.get();
            stillPolls.set(now > 0 && last.getAndSet(now) == now ? stillPolls.get() + 1 : 0);
            return stillPolls.get() == 50;
        });
        assertTrue(PRODUCED.get() < 16 << 20, PRODUCED + " bytes were produced for consumers that read none");

        hold.open();
        Poll.until("twice the worker's memory has passed through it", () -> {
            assertTrue(worker.metric("shuttle_memory_used_bytes") < 16 << 20);
            return worker.fetchedBytes() > fetched + (128 << 20);
        });
        job.cancel();
        assertEquals(0, worker.spilledBytes());
        Poll.until("the worker holds nothing", () -> worker.metric("shuttle_memory_used_bytes") == 0);
    }

    @Test
    void aJobStopsWithASavepointAndGoesOnFromItUnderTheAdaptiveScheduler(@TempDir Path directory) throws Exception {
        Hold lag = new Hold();
        Consumer<StreamExecutionEnvironment> totals = environment -> totals(environment, 100_000, lag);
        TestJob first = cluster.submit(totals, CHECKPOINTS);
        awaitCheckpoints(first);
        String savepoint = cluster.mini
                .stopWithSavepoint(first.id(), directory.toUri().toString(), false, SavepointFormatType.CANONICAL)
                .get();
        first.await();
        lag.open();
        // The scheduler is the cluster's to choose, and only this one runs a job in fewer slots than it asks for.
        try (TestCluster adaptive = new TestCluster(
                List.of(worker),
                1,
                2,
                PIPELINED,
                "jobmanager.scheduler: Adaptive",
                "jobmanager.adaptive-scheduler.resource-stabilization-timeout: 0s")) {
            TestJob second = adaptive.submit(totals, CHECKPOINTS, "execution.state-recovery.path: " + savepoint);

            assertEquals(Shared.STOCK.submit(totals).results(), second.results());
            assertTrue(second.metrics("consumer").stream()
                            .mapToLong(task -> task.getNumRecordsIn())
                            .sum()
                    < 100_000);
        }
    }

    /** A worker frees an output that has had neither writer nor reader for a lease. */
    @Test
    void aConsumerFollowsItsProducersWhileItIsStillStarting() throws Exception {
        Hold hold = new Hold();
        long fetched = worker.fetchedBytes();
        TestJob job = cluster.submit(environment ->
                digest(records(environment, 1, 30, 100).rebalance().map(hold.atStart()), "consumer", 3));
        try {
            Poll.until("the records have left the worker", () -> worker.fetchedBytes() > fetched + 3000);
        } finally {
            hold.open();
        }

        assertEquals(30L, job.results().get("consumer count"));
    }

    @Test
    void aJobWithUnalignedCheckpointsIsRefusedBeforeItRuns() throws Exception {
        Hold started = new Hold().open();
        String failure = cluster.submit(
                        job -> digest(
                                records(job, 3, 10, 10).map(started.atStart()).rebalance(), "consumer", 2),
                        CHECKPOINTS,
                        "execution.checkpointing.unaligned.enabled: true")
                .failure();

        assertTrue(failure.contains(Settings.NO_UNALIGNED), failure);
        assertEquals(0, started.arrivals());
    }
}
