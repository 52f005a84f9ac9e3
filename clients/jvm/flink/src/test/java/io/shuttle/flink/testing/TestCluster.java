package io.shuttle.flink.testing;

import io.shuttle.flink.ShuttleShuffleServiceFactory;
import io.shuttle.testing.TestWorker;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.highavailability.nonha.embedded.HaLeadershipControl;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.test.util.MiniClusterPipelineExecutorServiceLoader;

/** A MiniCluster on loopback. Settings are written as {@code "key: value"}. */
public final class TestCluster implements AutoCloseable {
    public static final Map<String, String> LOOPBACK = Map.of(
            "jobmanager.rpc.address", "127.0.0.1",
            "jobmanager.bind-host", "127.0.0.1",
            "taskmanager.host", "127.0.0.1",
            "taskmanager.bind-host", "127.0.0.1",
            "rest.address", "127.0.0.1",
            "rest.bind-address", "127.0.0.1");

    public final MiniCluster mini;

    /** On Flink's own shuffle, unless the settings say otherwise. */
    public TestCluster(int taskManagers, int slots, String... settings) throws Exception {
        this(taskManagers, slots, configuration(settings));
    }

    public TestCluster(List<TestWorker> workers, int taskManagers, int slots, String... settings) throws Exception {
        this(taskManagers, slots, throughShuttle(workers, settings));
    }

    private TestCluster(int taskManagers, int slots, Configuration settings) throws Exception {
        Configuration all = configuration(
                "rest.bind-port: 0",
                "taskmanager.memory.network.min: 128m",
                "taskmanager.memory.network.max: 128m",
                "slotmanager.declare-need-resource.delay: 0ms",
                "slotmanager.requirement-check.delay: 0ms");
        all.addAll(Configuration.fromMap(LOOPBACK));
        all.addAll(settings);
        mini = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(all)
                .setNumTaskManagers(taskManagers)
                .setNumSlotsPerTaskManager(slots)
                .setHaServices(MiniCluster.HaServices.WITH_LEADERSHIP_CONTROL)
                .build());
        mini.start();
    }

    public static Configuration configuration(String... settings) {
        Map<String, String> values = new HashMap<>();
        Arrays.stream(settings).map(line -> line.split(": ", 2)).forEach(pair -> values.put(pair[0], pair[1]));
        return Configuration.fromMap(values);
    }

    public static Configuration throughShuttle(List<TestWorker> workers, String... settings) {
        Configuration all = configuration(
                "shuffle-service-factory.class: " + ShuttleShuffleServiceFactory.class.getName(),
                "shuttle.workers: "
                        + workers.stream()
                                .map(worker -> worker.address().toString())
                                .collect(Collectors.joining(",")));
        all.addAll(configuration(settings));
        return all;
    }

    public StreamExecutionEnvironment environment(String... settings) {
        Configuration job = configuration("parallelism.default: 3");
        job.addAll(configuration(settings));
        return new StreamExecutionEnvironment(
                new MiniClusterPipelineExecutorServiceLoader(mini),
                MiniClusterPipelineExecutorServiceLoader.updateConfigurationForMiniCluster(job, List.of(), List.of()),
                null);
    }

    public TestJob submit(Consumer<StreamExecutionEnvironment> job, String... settings) throws Exception {
        StreamExecutionEnvironment environment = environment(settings);
        job.accept(environment);
        return new TestJob(mini, environment.executeAsync().getJobID());
    }

    /** Returns when the job has succeeded. */
    public TestJob runBatch(Consumer<StreamExecutionEnvironment> job, String... settings) throws Exception {
        return submitBatch(job, settings).await();
    }

    public TestJob submitBatch(Consumer<StreamExecutionEnvironment> job, String... settings) throws Exception {
        String[] all = Arrays.copyOf(settings, settings.length + 1);
        all[settings.length] = "execution.runtime-mode: BATCH";
        return submit(job, all);
    }

    public HaLeadershipControl leadership() {
        return mini.getHaLeadershipControl().orElseThrow();
    }

    @Override
    public void close() {
        mini.closeAsync().join();
    }
}
