package io.shuttle.flink;

import static io.shuttle.flink.testing.Jobs.byNumber;
import static io.shuttle.flink.testing.Jobs.digest;
import static io.shuttle.flink.testing.Jobs.records;
import static io.shuttle.flink.testing.Shared.compare;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.flink.testing.Hold;
import io.shuttle.flink.testing.Jobs;
import io.shuttle.flink.testing.Shared;
import io.shuttle.flink.testing.Shared.Twins;
import io.shuttle.flink.testing.TestCluster;
import io.shuttle.flink.testing.TestJob;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestWorker;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.runtime.executiongraph.IOMetrics;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.CoMapFunction;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.runtime.partitioner.RebalancePartitioner;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** DataStream jobs with blocking edges, each against its twin on Flink's own shuffle. */
class BatchTest {
    private static final String STATIC_GRAPH = "jobmanager.scheduler: Default";

    @Test
    void allToAllShowsInFlinksMetricsAsItsOwnShuffleDoes() throws Exception {
        Twins twins = compare(job -> digest(byNumber(records(job, 3, 200_000, 100)), "consumer", 4));

        assertEquals(200_000L, twins.shuttle().results().get("consumer count"));
        assertTrue(twins.pushedBytes() > 19_000_000);
        for (String vertex : List.of("producer", "consumer")) {
            assertEquals(counters(twins.stock(), vertex), counters(twins.shuttle(), vertex), vertex);
        }
    }

    private static List<List<Long>> counters(TestJob job, String vertex) {
        List<IOMetrics> tasks = job.metrics(vertex);
        return List.of(
                List.of(
                        tasks.stream().mapToLong(IOMetrics::getNumRecordsOut).sum(),
                        tasks.stream().mapToLong(IOMetrics::getNumBytesOut).sum()),
                List.of(
                        tasks.stream().mapToLong(IOMetrics::getNumRecordsIn).sum(),
                        tasks.stream().mapToLong(IOMetrics::getNumBytesIn).sum()));
    }

    @Test
    void pointwiseEdgesFanOutAndIn() throws Exception {
        compare(job -> {
            DataStream<byte[]> wide =
                    records(job, 2, 30_000, 50).rescale().map(record -> record).setParallelism(5);
            DataStream<byte[]> forwarded =
                    wide.forward().map(record -> record).setParallelism(5).startNewChain();
            digest(forwarded.rescale(), "consumer", 2);
        });
    }

    @Test
    void aBroadcastEdgeStoresItsBytesOnce() throws Exception {
        assertStoredOnce(compare(job -> digest(records(job, 2, 2000, 1000).broadcast(), "consumer", 6)));
    }

    @Test
    void aBroadcastEdgeWithASubpartitionForEachConsumerStoresItsBytesOnce() throws Exception {
        assertStoredOnce(compare(job -> digest(records(job, 2, 2000, 1000).broadcast(), "consumer", 6), STATIC_GRAPH));
    }

    private static void assertStoredOnce(Twins twins) throws Exception {
        assertEquals(6 * 2000L, twins.shuttle().results().get("consumer count"));
        assertEquals(2_000_000, twins.pushedBytes(), 60_000);
        assertEquals(6 * twins.pushedBytes(), twins.fetchedBytes());
    }

    @Test
    void recordsMayBeLargerThanAnyBuffer() throws Exception {
        compare(job -> {
            DataStream<byte[]> records = job.fromSequence(1, 24)
                    .map(number -> Jobs.record(number, number % 12 == 0 ? 17 << 20 : 8 << number % 12 + 7));
            digest(byNumber(records), "partitioned", -1);
            digest(records.broadcast(), "broadcast", 2);
        });
    }

    @Test
    void aResultIsReadTwice() throws Exception {
        Twins twins = compare(job -> {
            DataStream<byte[]> shuffled = byNumber(records(job, 2, 20_000, 100));
            digest(shuffled, "one", 3);
            digest(shuffled, "other", 3);
        });

        assertEquals(2 * twins.pushedBytes(), twins.fetchedBytes(), 1000);
        assertEquals(2_000_000, twins.pushedBytes(), 100_000);
    }

    @Test
    void theSchedulerChoosesTheSameParallelismAndWindowsCloseLast() throws Exception {
        Twins twins = compare(
                job -> {
                    DataStream<byte[]> oldest = records(job, 3, 50_000, 100)
                            .assignTimestampsAndWatermarks(WatermarkStrategy.<byte[]>forMonotonousTimestamps()
                                    .withTimestampAssigner((record, before) -> Jobs.numberOf(record)))
                            .setParallelism(3)
                            .keyBy(record -> Jobs.numberOf(record) % 1000)
                            .window(TumblingEventTimeWindows.of(Duration.ofSeconds(7)))
                            .reduce((one, other) -> Jobs.numberOf(one) < Jobs.numberOf(other) ? one : other);
                    digest(oldest, "consumer", -1);
                },
                "parallelism.default: 32");

        int parallelism = twins.shuttle().vertex("consumer").getParallelism();
        assertEquals(twins.stock().vertex("consumer").getParallelism(), parallelism);
        assertTrue(parallelism > 1 && parallelism < 32, "a parallelism of " + parallelism);
    }

    @Test
    void aBlockingEdgeInsideAPipelinedRegionLearnsItsProducersLate() throws Exception {
        compare(
                job -> {
                    DataStream<byte[]> records = records(job, 2, 20_000, 100);
                    DataStream<byte[]> pipelined = exchange(records, StreamExchangeMode.PIPELINED);
                    DataStream<byte[]> blocking = exchange(records, StreamExchangeMode.BATCH);
                    digest(pipelined.connect(blocking).map(new Both()).setParallelism(2), "consumer", 2);
                },
                STATIC_GRAPH);
    }

    private static final class Both implements CoMapFunction<byte[], byte[], byte[]> {
        private static final long serialVersionUID = 1;

        @Override
        public byte[] map1(byte[] record) {
            return record;
        }

        @Override
        public byte[] map2(byte[] record) {
            return record;
        }
    }

    private static DataStream<byte[]> exchange(DataStream<byte[]> records, StreamExchangeMode mode) {
        return new DataStream<>(
                records.getExecutionEnvironment(),
                new PartitionTransformation<>(records.getTransformation(), new RebalancePartitioner<>(), mode));
    }

    @Test
    void theSpeculativeAttemptThatWinsIsTheOneThatIsRead() throws Exception {
        Hold never = new Hold();
        try (TestCluster cluster = new TestCluster(
                Shared.WORKERS,
                2,
                2,
                "execution.batch.speculative.enabled: true",
                "execution.batch.speculative.block-slow-node-duration: 0s",
                "slow-task-detector.check-interval: 100ms",
                "slow-task-detector.execution-time.baseline-ratio: 0.5",
                "slow-task-detector.execution-time.baseline-lower-bound: 0s")) {
            TestJob stock =
                    Shared.STOCK.submitBatch(job -> digest(byNumber(records(job, 2, 200_000, 100)), "consumer", 2));
            TestJob speculative = cluster.runBatch(job -> digest(
                    byNumber(records(job, 2, 200_000, 100)
                            .map(new Straggler(never))
                            .setParallelism(2)),
                    "consumer",
                    2));

            assertEquals(stock.results(), speculative.results());
            assertEquals(1, never.arrivals());
            assertEquals(1, speculative.attempts("producer").get(0));
        }
    }

    /** The first attempt of the first subtask pushes megabytes of wrong records, and then hangs. */
    private static final class Straggler extends RichMapFunction<byte[], byte[]> {
        private static final long serialVersionUID = 1;

        private final Hold hold;
        private boolean straggles;
        private int count;

        Straggler(Hold hold) {
            this.hold = hold;
        }

        @Override
        public void open(OpenContext context) {
            var task = getRuntimeContext().getTaskInfo();
            straggles = task.getIndexOfThisSubtask() == 0 && task.getAttemptNumber() == 0;
        }

        @Override
        public byte[] map(byte[] record) throws InterruptedException {
            if (straggles && ++count == 90_000) {
                hold.arrive();
            }
            return straggles ? Arrays.copyOf(record, 101) : record;
        }
    }

    @Test
    void aResultIsFreedOnceItIsReadAndAllElseWhenTheJobEnds() throws Exception {
        Hold hold = new Hold();
        Poll.until("earlier jobs are gone", () -> shuffles() == 0);
        TestJob job = Shared.SHUTTLE.submitBatch(environment -> {
            DataStream<byte[]> small = byNumber(records(environment, 2, 100_000, 100))
                    .filter(record -> Jobs.numberOf(record) < 100)
                    .setParallelism(2);
            digest(byNumber(small).map(hold.atStart()).setParallelism(1), "consumer", 1);
        });
        hold.awaitArrivals(1);

        Poll.until("the first result is freed", () -> usedBytes() < 2_000_000);
        assertTrue(shuffles() > 0);
        job.cancel();
        Poll.until("the job's data is freed", () -> shuffles() == 0 && usedBytes() == 0);
    }

    private static long shuffles() {
        return Shared.total(worker -> worker.metric("shuttle_shuffles"));
    }

    private static long usedBytes() {
        return Shared.total(
                worker -> worker.metric("shuttle_memory_used_bytes") - worker.metric("shuttle_memory_cached_bytes"));
    }

    /** Flink gives such slots the network memory that the plugin declares, and the TaskManager has no more than that. */
    @Test
    void aWideEdgeRunsInTheMemoryThatItDeclares() throws Exception {
        int subpartitions = 2000;
        Consumer<StreamExecutionEnvironment> job = environment -> {
            environment.registerSlotSharingGroup(SlotSharingGroup.newBuilder("default")
                    .setCpuCores(1)
                    .setTaskHeapMemoryMB(1)
                    .build());
            digest(byNumber(records(environment, 2, 300_000, 100)), "consumer", -1);
        };
        String[] settings = {
            "pipeline.max-parallelism: " + subpartitions,
            "parallelism.default: 2",
            "fine-grained.shuffle-mode.all-blocking: true"
        };
        try (TestCluster cluster = new TestCluster(
                Shared.WORKERS,
                1,
                2,
                "taskmanager.memory.network.min: 17m",
                "taskmanager.memory.network.max: 17m",
                "taskmanager.network.memory.buffers-request-timeout: 2s")) {
            TestJob stock = Shared.STOCK.submitBatch(job, settings);
            TestJob shuttle = cluster.runBatch(job, settings);

            assertEquals(stock.results(), shuttle.results());
            assertEquals(subpartitions, shuttle.vertex("consumer").getMaxParallelism());
        }
    }

    @Test
    @Tag("slow")
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void twoThousandProducersFeedTwoThousandConsumers() throws Exception {
        try (TestWorker worker = new TestWorker("1GiB");
                TestCluster cluster = new TestCluster(
                        List.of(worker),
                        1,
                        2,
                        "taskmanager.memory.network.min: 33m",
                        "taskmanager.memory.network.max: 33m")) {
            TestJob narrow =
                    Shared.STOCK.submitBatch(job -> digest(byNumber(records(job, 2, 1_000_000, 20)), "consumer", 2));
            TestJob wide =
                    cluster.runBatch(job -> digest(byNumber(records(job, 2000, 1_000_000, 20)), "consumer", 2000));

            assertEquals(narrow.results(), wide.results());
            assertTrue(worker.fetchedBytes() > 15_000_000);
        }
    }
}
