package io.shuttle.flink.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.testing.TestWorker;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A cluster on Flink's own shuffle and its twin on two workers, for all tests that break neither. They end with the JVM. */
public final class Shared {
    public static final List<TestWorker> WORKERS;
    public static final TestCluster STOCK;
    public static final TestCluster SHUTTLE;

    static {
        try {
            WORKERS = List.of(new TestWorker("64MiB"), new TestWorker("64MiB"));
            String[] settings = {
                "taskmanager.memory.managed.size: 256m",
                "execution.batch.adaptive.auto-parallelism.avg-data-volume-per-task: 1m"
            };
            STOCK = new TestCluster(2, 2, settings);
            SHUTTLE = new TestCluster(WORKERS, 2, 2, settings);
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    /** The same job on both clusters, and what the workers took and gave for it. */
    public record Twins(TestJob stock, TestJob shuttle, long pushedBytes, long fetchedBytes) {}

    private Shared() {}

    public static boolean isFlink2() {
        return EnvironmentInformation.getVersion().startsWith("2.");
    }

    /** Checks that the batch job has the same results on both, and that its bytes went through the workers. */
    public static Twins compare(Consumer<StreamExecutionEnvironment> job, String... settings) throws Exception {
        long pushed = total(TestWorker::pushedBytes);
        long fetched = total(TestWorker::fetchedBytes);
        TestJob stock = STOCK.submitBatch(job, settings);
        TestJob shuttle = SHUTTLE.submitBatch(job, settings);
        assertFalse(stock.results().isEmpty());
        assertEquals(stock.results(), shuttle.results());
        Twins twins = new Twins(
                stock, shuttle, total(TestWorker::pushedBytes) - pushed, total(TestWorker::fetchedBytes) - fetched);
        assertTrue(twins.pushedBytes > 0 && twins.fetchedBytes > 0, "bytes went through the workers");
        return twins;
    }

    public static long total(ToLongFunction<TestWorker> metric) {
        return WORKERS.stream().mapToLong(metric).sum();
    }
}
