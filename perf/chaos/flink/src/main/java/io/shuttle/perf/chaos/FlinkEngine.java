package io.shuttle.perf.chaos;

import java.io.IOException;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/** A MiniCluster with one TaskManager. Its arguments are the seed, and the plugin's timeout in milliseconds. */
final class FlinkEngine implements Engine {
    private static final long POLL_MILLIS = 20;

    private static final Map<String, String> SETTINGS = Map.ofEntries(
            Map.entry("jobmanager.rpc.address", "127.0.0.1"),
            Map.entry("jobmanager.bind-host", "127.0.0.1"),
            Map.entry("taskmanager.host", "127.0.0.1"),
            Map.entry("taskmanager.bind-host", "127.0.0.1"),
            Map.entry("rest.address", "127.0.0.1"),
            Map.entry("rest.bind-address", "127.0.0.1"),
            Map.entry("rest.bind-port", "0"),
            Map.entry("taskmanager.memory.network.min", "128m"),
            Map.entry("taskmanager.memory.network.max", "128m"),
            // Hadoop's client would wait for many seconds each time that a block has no sound copy.
            Map.entry("flink.hadoop.dfs.client.retry.window.base", "50"),
            // A stream restarts for every fault on any of its connections, and for as long as its worker is down.
            Map.entry("restart-strategy.type", "fixed-delay"),
            Map.entry("restart-strategy.fixed-delay.attempts", "200"),
            Map.entry("restart-strategy.fixed-delay.delay", "100ms"));

    private final long seed;
    private final long timeoutMillis;

    private MiniCluster cluster;
    private JobID lastJob;

    private FlinkEngine(long seed, long timeoutMillis) {
        this.seed = seed;
        this.timeoutMillis = timeoutMillis;
    }

    public static void main(String[] arguments) throws IOException {
        Commands.obey(new FlinkEngine(Long.parseLong(arguments[0]), Long.parseLong(arguments[1])));
    }

    @Override
    public Collection<String> jobs() {
        return FlinkJobs.ALL.keySet();
    }

    @Override
    public void startStock() throws Exception {
        start(Map.of());
    }

    @Override
    public void start(String workers, int replicas) throws Exception {
        start(Map.of(
                "shuffle-service-factory.class",
                "io.shuttle.flink.ShuttleShuffleServiceFactory",
                "shuttle.workers",
                workers,
                "shuttle.replicas",
                Integer.toString(replicas),
                "shuttle.timeout",
                timeoutMillis + "ms",
                "shuttle.pipelined.enabled",
                "true"));
    }

    @Override
    public Digest run(String job) throws Exception {
        JobGraph graph = FlinkJobs.ALL.get(job).apply(new FlinkJobs(seed));
        lastJob = graph.getJobID();
        DigestOperator.RESULT.set(null);
        cluster.executeJobBlocking(graph);
        return DigestOperator.RESULT.get();
    }

    @Override
    public int reruns() throws Exception {
        int reruns = 0;
        for (AccessExecutionVertex task :
                cluster.getArchivedExecutionGraph(lastJob).get().getAllExecutionVertices()) {
            reruns += task.getCurrentExecutionAttempt().getAttemptNumber();
        }
        return reruns;
    }

    private void start(Map<String, String> shuttleSettings) throws Exception {
        if (cluster != null) {
            cluster.closeAsync().get();
        }
        Configuration configuration = Configuration.fromMap(SETTINGS);
        shuttleSettings.forEach(configuration::setString);
        FileSystem.initialize(configuration, null);
        cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(configuration)
                .setNumSlotsPerTaskManager(FlinkJobs.SLOTS)
                .build());
        cluster.start();
        awaitDispatcher();
    }

    /** The plugin starts with the dispatcher. If it finds too few workers, the cluster stops and never answers. */
    private void awaitDispatcher() throws Exception {
        Future<?> overview = cluster.requestClusterOverview();
        while (!overview.isDone() && cluster.isRunning()) {
            Thread.sleep(POLL_MILLIS);
        }
        if (!cluster.isRunning()) {
            throw new IllegalStateException("The cluster has stopped, and its log says why");
        }
        overview.get();
    }
}
