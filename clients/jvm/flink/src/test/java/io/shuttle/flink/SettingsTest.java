package io.shuttle.flink;

import static io.shuttle.flink.testing.Jobs.byNumber;
import static io.shuttle.flink.testing.Jobs.digest;
import static io.shuttle.flink.testing.Jobs.records;
import static io.shuttle.flink.testing.TestCluster.configuration;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.flink.testing.Shared;
import io.shuttle.flink.testing.TestCluster;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestWorker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    private static final String ENDLESS_RESTARTS = "restart-strategy.type: exponential-delay";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "shuttle.workers: a:1,b:7460",
                "shuttle.workers: ' A:1 , b '\r\n",
                "shuttle.workers: a:1;b",
                "shuttle.workers: [a:1, b]",
                "shuttle:\n  workers:\n    - a:1\n    - b"
            })
    void workersMayBeWrittenAsPeopleWriteThem(String yaml, @TempDir Path directory) throws Exception {
        assertEquals("[a:1, b:7460]", load(yaml, directory).workers.toString());
    }

    @Test
    void yamlsOwnTypesWork(@TempDir Path directory) throws Exception {
        Settings settings = load(
                "shuttle:\n  workers: '[::1]:9'\n  replicas: 2\n  timeout: 2 MIN\n  pipelined.enabled: True",
                directory);

        assertEquals("[[::1]:9]", settings.workers.toString());
        assertEquals(2, settings.replicas);
        assertEquals(Duration.ofMinutes(2), settings.timeout);
        assertTrue(settings.pipelined);
        assertFalse(load("shuttle.workers: a", directory).pipelined);
    }

    private static Settings load(String yaml, Path directory) throws Exception {
        Files.writeString(directory.resolve("config.yaml"), yaml);
        return new Settings(GlobalConfiguration.loadConfiguration(directory.toString()));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "shuttle.workers: ,|shuttle.workers: the list is empty",
                "shuttle.workers: http://a|shuttle.workers: 'http://a' is not HOST",
                "shuttle.workers: a:70000|has a port outside",
                "shuttle.worker: a|Unknown setting shuttle.worker. Shuttle has shuttle.workers, ",
                "Shuttle.timeout: 1s|Unknown setting Shuttle.timeout",
                "shuttle.timeout: 120|shuttle.timeout must be a time from 1s to 1d",
                "shuttle.timeout: soon|shuttle.timeout must be a time from 1s to 1d",
                "shuttle.replicas: 4|shuttle.replicas must be a number from 1 to 3",
                "shuttle.pipelined.enabled: 1|shuttle.pipelined.enabled must be true or false",
                "execution.batch-shuffle-mode: ALL_EXCHANGES_HYBRID_FULL|cannot be used with hybrid shuffle",
                "execution.checkpointing.unaligned.enabled: true|Unaligned checkpoints cannot be used"
            })
    void aBadSettingIsNamed(String setting, String message) {
        Configuration configuration = configuration("shuttle.workers: a", "shuttle.pipelined.enabled: true", setting);

        assertSays(message, assertThrows(IllegalConfigurationException.class, () -> new Settings(configuration)));
    }

    @Test
    void aClusterDoesNotStartUnlessItsWorkersAreNamed() {
        String factory = "shuffle-service-factory.class: " + ShuttleShuffleServiceFactory.class.getName();

        assertSays("Set shuttle.workers to", assertThrows(Exception.class, () -> new TestCluster(1, 1, factory)));
    }

    @Test
    void aJobThatNeedsWorkersFailsAtOnceIfNoneHasEverAnswered() throws Exception {
        try (TestWorker worker = new TestWorker("64MiB")) {
            worker.kill();
            try (TestCluster cluster = new TestCluster(List.of(worker), 1, 1)) {
                String failure =
                        cluster.submitBatch(SettingsTest::job, ENDLESS_RESTARTS).failure();
                assertTrue(failure.contains("No Shuttle worker can be reached. Tried " + worker.address()), failure);
                cluster.submit(SettingsTest::job).await();

                worker.start();
                Poll.until("a job succeeds", () -> succeeds(cluster));
            }
        }
    }

    private static boolean succeeds(TestCluster cluster) {
        try {
            return !cluster.runBatch(SettingsTest::job).results().isEmpty();
        } catch (Exception refused) {
            return false;
        }
    }

    @Test
    void aJobFailsAtOnceIfTooFewWorkersAnswer() throws Exception {
        try (TestCluster cluster = new TestCluster(Shared.WORKERS, 1, 1, "shuttle.replicas: 3")) {
            String failure =
                    cluster.submitBatch(SettingsTest::job, ENDLESS_RESTARTS).failure();

            assertTrue(failure.contains("shuttle.replicas is 3, which needs as many different workers"), failure);
        }
    }

    @Test
    void theAdaptiveSchedulerAlsoFailsAStreamingJobWithTheCause() throws Exception {
        try (TestCluster cluster = new TestCluster(
                Shared.WORKERS,
                1,
                1,
                "shuttle.replicas: 3",
                "shuttle.pipelined.enabled: true",
                "jobmanager.scheduler: Adaptive")) {
            String failure = cluster.submit(SettingsTest::job, ENDLESS_RESTARTS).failure();

            assertTrue(failure.contains("shuttle.replicas is 3, which needs as many different workers"), failure);
        }
    }

    private static void job(StreamExecutionEnvironment job) {
        digest(byNumber(records(job, 1, 10, 10)), "consumer", 1);
    }

    @Test
    void aJobWithHybridShuffleFailsAtOnceWhateverItsRestartStrategy() throws Exception {
        String failure = Shared.SHUTTLE
                .submitBatch(
                        SettingsTest::job,
                        "execution.batch-shuffle-mode: ALL_EXCHANGES_HYBRID_SELECTIVE",
                        ENDLESS_RESTARTS)
                .failure();

        assertTrue(failure.contains(Settings.NO_HYBRID), failure);
    }

    @Test
    void aJarIsForOneLine() {
        List.of("2.1", "2.1.3", "2.1-SNAPSHOT", "2.1.0-vendor1").forEach(version -> FlinkLine.check("2.1", version));
        for (String version : List.of("2.10.0", "2.2.1", "1.19.3", "<unknown>")) {
            assertSays(
                    "This is shuttle-flink-2.1.jar, but Flink's version is " + version,
                    assertThrows(IllegalConfigurationException.class, () -> FlinkLine.check("2.1", version)));
        }
    }

    private static void assertSays(String message, Throwable failure) {
        assertTrue(
                ExceptionUtils.findThrowableWithMessage(failure, message).isPresent(),
                () -> ExceptionUtils.stringifyException(failure));
    }
}
