package io.shuttle.flink;

import static io.shuttle.flink.testing.Jobs.byNumber;
import static io.shuttle.flink.testing.Jobs.digest;
import static io.shuttle.flink.testing.Jobs.records;
import static io.shuttle.flink.testing.TestCluster.throughShuttle;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.flink.testing.FlinkProcesses;
import io.shuttle.flink.testing.Hold;
import io.shuttle.flink.testing.Shared;
import io.shuttle.flink.testing.TestCluster;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestAccess;
import io.shuttle.testing.TestNamespace;
import io.shuttle.testing.TestWorker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged jar in a JobManager and a TaskManager of their own, and workers that need the secret and TLS. */
class ProcessesTest {
    @TempDir
    Path directory;

    private static void job(StreamExecutionEnvironment job) {
        digest(byNumber(records(job, 2, 50_000, 100)), "consumer", 2);
    }

    private static String[] settings(TestAccess access) {
        return new String[] {
            "shuttle.secret-file: " + access.secretFile,
            "shuttle.tls-ca-file: " + access.caFile,
            "shuttle.pipelined.enabled: true"
        };
    }

    @Test
    void theJarRunsBatchAndStreamingJobsAndAKilledJobManagersDataIsFreed() throws Exception {
        TestAccess access = new TestAccess(directory, "ip:127.0.0.1");
        String[] flags = Stream.concat(Stream.of(access.workerFlags()), Stream.of("--lease=3s"))
                .toArray(String[]::new);
        try (TestWorker worker = new TestWorker("64MiB", flags);
                FlinkProcesses flink =
                        new FlinkProcesses(directory, throughShuttle(List.of(worker), settings(access)))) {
            Process jobManager = flink.startJobManager();
            flink.startTaskManager("-Dshuttle.secret-file=/only/the/JobManager/has/it");
            Map<String, Object> expected =
                    Shared.STOCK.runBatch(ProcessesTest::job).results();

            for (String mode : List.of("BATCH", "STREAMING")) {
                long fetched = worker.fetchedBytes();
                StreamExecutionEnvironment environment = flink.environment("execution.runtime-mode: " + mode);
                job(environment);
                assertEquals(expected, environment.execute().getAllAccumulatorResults());
                assertTrue(worker.fetchedBytes() > fetched + 4_000_000, mode);
            }

            StreamExecutionEnvironment endless = flink.environment("execution.runtime-mode: BATCH");
            digest(byNumber(records(endless, 2, 50_000, 100)).map(new Hold().atStart()), "consumer", 2);
            endless.executeAsync();
            Poll.until("the worker has the job's data", () -> worker.metric("shuttle_memory_used_bytes") > 4_000_000);
            jobManager.destroyForcibly();
            Poll.until("the lease has run out", () -> worker.metric("shuttle_memory_used_bytes") == 0);
            assertTrue(flink.log().contains("is Shuttle's application"));
            assertFalse(flink.log().contains(access.secret));
        }
    }

    @Test
    void theJarSaysSoOnAnotherVersionOfFlink() throws Exception {
        Files.writeString(directory.resolve(".flink-runtime.version.properties"), "project.version=1.19.3\n");
        try (FlinkProcesses flink = new FlinkProcesses(directory, throughShuttle(Shared.WORKERS))) {
            assertNotEquals(0, flink.startJobManager().waitFor());
            String message = "This is shuttle-flink-" + FlinkLine.builtFor() + ".jar, but Flink's version is 1.19.3";
            assertTrue(flink.log().contains(message), flink.log());
        }
    }

    @Test
    @Tag("slow")
    void jobsRunAgainstAWorkerInAnotherNetworkNamespaceButNotWithAWrongSecret() throws Exception {
        try (TestNamespace namespace = new TestNamespace()) {
            TestAccess access = new TestAccess(directory, "ip:" + namespace.host());
            try (TestWorker worker = TestWorker.in(namespace, "64MiB", access.workerFlags())) {
                Map<String, Object> expected =
                        Shared.STOCK.runBatch(ProcessesTest::job).results();
                try (TestCluster cluster = new TestCluster(List.of(worker), 1, 2, settings(access))) {
                    assertEquals(expected, cluster.runBatch(ProcessesTest::job).results());
                    assertEquals(expected, cluster.submit(ProcessesTest::job).results());
                    assertTrue(worker.fetchedBytes() > 8_000_000);
                }

                Files.writeString(access.secretFile, "x".repeat(40));
                try (TestCluster cluster = new TestCluster(List.of(worker), 1, 2, settings(access))) {
                    String failure = cluster.submitBatch(ProcessesTest::job).failure();
                    assertTrue(failure.matches("(?s).*No Shuttle worker can be reached[^\\n]*secret.*"), failure);
                }
            }
        }
    }
}
