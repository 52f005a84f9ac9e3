package io.shuttle.flink;

import static io.shuttle.flink.testing.Jobs.byNumber;
import static io.shuttle.flink.testing.Jobs.digest;
import static io.shuttle.flink.testing.Jobs.records;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.flink.testing.Hold;
import io.shuttle.flink.testing.Shared;
import io.shuttle.flink.testing.TestCluster;
import io.shuttle.flink.testing.TestJob;
import io.shuttle.protocol.Messages;
import io.shuttle.storage.Call;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestHdfs;
import io.shuttle.testing.TestWorker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

/** Each test breaks something while the consumers wait, with all the producers finished. */
class RecoveryTest {
    private static final int PRODUCERS = 6;
    private static final List<Integer> ONCE = Collections.nCopies(PRODUCERS, 0);
    private static final String[] RESTARTS = {
        "restart-strategy.type: fixed-delay",
        "restart-strategy.fixed-delay.attempts: 4",
        "restart-strategy.fixed-delay.delay: 100ms"
    };
    private static Map<String, Object> expected;

    private final Hold consumers = new Hold();
    private final Hold producers = new Hold().open();

    @BeforeAll
    static void runOnFlinksOwnShuffle() throws Exception {
        expected =
                Shared.STOCK.runBatch(job(new Hold().open(), new Hold().open())).results();
    }

    /** The consumers read two results, and their parallelism is for the scheduler to choose. */
    private static Consumer<StreamExecutionEnvironment> job(Hold producers, Hold consumers) {
        return job -> {
            DataStream<byte[]> large = records(job, PRODUCERS, 60_000, 100)
                    .map(producers.atStart())
                    .setParallelism(PRODUCERS)
                    .name("large");
            DataStream<byte[]> small = records(job, 2, 100, 10).name("small");
            digest(byNumber(large).union(byNumber(small)).map(consumers.atStart()), "consumer", -1);
        };
    }

    private TestJob startAndHold(TestCluster cluster, String... settings) throws Exception {
        TestJob job = cluster.submitBatch(job(producers, consumers), settings);
        consumers.awaitArrivals(1);
        return job;
    }

    @Test
    void aLostTaskManagerRecomputesNoFinishedProducer() throws Exception {
        try (TestCluster cluster = new TestCluster(Shared.WORKERS, 1, 2)) {
            TestJob job = startAndHold(cluster, RESTARTS);
            cluster.mini.terminateTaskManager(0).get();
            consumers.open();
            cluster.mini.startTaskManager();

            assertEquals(expected, job.results());
            assertEquals(ONCE, job.attempts("large"));
            assertTrue(job.attempts("consumer").get(0) > 0);
        }
    }

    @Test
    void aLostWorkerRecomputesAllThatItHeldInOneRound() throws Exception {
        try (TestWorker lost = new TestWorker("64MiB");
                TestWorker other = new TestWorker("64MiB");
                TestCluster cluster = new TestCluster(List.of(lost, other), 1, 2, "shuttle.timeout: 8s")) {
            TestJob job = startAndHold(cluster, RESTARTS);
            lost.kill();
            consumers.open();

            assertEquals(expected, job.results());
            assertEquals(Collections.nCopies(PRODUCERS, 1), job.attempts("large"));
            assertEquals(List.of(1, 1), job.attempts("small"));
            assertEquals(List.of(1), job.attempts("consumer"));
        }
    }

    @Test
    void withReplicasALostWorkerRecomputesNothing() throws Exception {
        try (TestWorker lost = new TestWorker("64MiB");
                TestCluster cluster =
                        new TestCluster(List.of(lost, Shared.WORKERS.get(0)), 1, 2, "shuttle.replicas: 2")) {
            TestJob job = startAndHold(cluster);
            lost.kill();
            consumers.open();

            assertEquals(expected, job.results());
        }
    }

    @Test
    void aNewJobMasterKeepsFinishedResults(@TempDir Path storage) throws Exception {
        try (TestWorker worker = new TestWorker("64MiB");
                TestCluster cluster = withJobRecovery(worker, storage)) {
            TestJob job = startAndHold(cluster);
            int parallelism = job.vertex("consumer").getParallelism();
            long pushed = worker.pushedBytes();
            failOver(cluster, job);

            assertEquals(expected, job.results());
            assertEquals(PRODUCERS, producers.arrivals());
            assertEquals(pushed, worker.pushedBytes());
            assertEquals(parallelism, job.vertex("consumer").getParallelism());
            assertTrue(parallelism > 1);
            Poll.until("the job's data is freed", () -> worker.metric("shuttle_memory_used_bytes") == 0);
        }
    }

    @Test
    void aNewJobMasterRecomputesWhatIsGone(@TempDir Path storage) throws Exception {
        try (TestWorker worker = new TestWorker("64MiB");
                TestCluster cluster = withJobRecovery(worker, storage)) {
            TestJob job = startAndHold(cluster);
            worker.crashAndRestart();
            failOver(cluster, job);

            assertEquals(expected, job.results());
            assertEquals(2 * PRODUCERS, producers.arrivals());
        }
    }

    private static TestCluster withJobRecovery(TestWorker worker, Path storage) throws Exception {
        return new TestCluster(
                List.of(worker),
                1,
                4,
                "execution.batch.job-recovery.enabled: true",
                "execution.batch.job-recovery.snapshot.min-pause: 0s",
                "execution.batch.adaptive.auto-parallelism.avg-data-volume-per-task: 1m",
                "job-event.store.write-buffer.flush-interval: 10ms",
                "high-availability.storageDir: " + storage.toUri());
    }

    private void failOver(TestCluster cluster, TestJob job) throws Exception {
        cluster.leadership().revokeJobMasterLeadership(job.id()).get();
        consumers.open();
        cluster.leadership().grantJobMasterLeadership(job.id()).get();
    }

    @Test
    @Tag("slow")
    void consumersReadHdfsWhenNoWorkerIsLeft() throws Exception {
        try (TestWorker worker = TestWorker.spillingTo(TestHdfs.shared().newRoot(), "64MiB");
                TestCluster cluster = new TestCluster(List.of(worker), 1, 2)) {
            TestJob job = startAndHold(cluster);
            worker.drain();
            consumers.open();

            assertEquals(expected, job.results());
            assertEquals(ONCE, job.attempts("large"));
        }
    }

    @Test
    void whatHadoopLogsOfASpillFilesPathIsDropped() throws Exception {
        FlinkStorage.SECRET_FILTER.install();
        Runnable log = () -> {
            LoggerFactory.getLogger("hadoop").warn("No block of /root/{}/1", "ab".repeat(16));
            LoggerFactory.getLogger("hadoop").warn("Failed", new IOException("/root/" + "cd".repeat(16)));
            LoggerFactory.getLogger("hadoop").warn("A harmless line");
        };
        Thread storage = new Thread(log, Call.THREAD_NAME + "-test");
        storage.start();
        storage.join();

        List<String> lines = Files.readAllLines(Path.of("flink-test.log"));
        assertTrue(lines.stream().anyMatch(line -> line.endsWith("A harmless line")));
        assertFalse(lines.stream().anyMatch(line -> line.contains("/root/") && Messages.hasSecret(line)));
    }
}
