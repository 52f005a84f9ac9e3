package io.shuttle.perf;

import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** One contender's MiniCluster, for one job. */
final class FlinkSide implements AutoCloseable {
    private static final int SLOTS = 2;
    private static final int LIMIT_MINUTES = 30;
    private static final Map<String, String> CLUSTER_SETTINGS = Map.of(
            "jobmanager.bind-host", Worker.LOOPBACK,
            "taskmanager.bind-host", Worker.LOOPBACK,
            "taskmanager.host", Worker.LOOPBACK,
            "rest.bind-address", Worker.LOOPBACK,
            "rest.bind-port", "0",
            "taskmanager.memory.network.min", "128m",
            "taskmanager.memory.network.max", "128m");
    private static final Map<String, String> JOB_SETTINGS = Map.of(
            "restart-strategy.type", "fixed-delay",
            "restart-strategy.fixed-delay.attempts", "20",
            "restart-strategy.fixed-delay.delay", "0s",
            "pipeline.object-reuse", "true");

    /** One run. The latency is NaN for a job that measures none. */
    record Run(
            Map<String, Object> results,
            double seconds,
            double jvmCpuSeconds,
            double workerCpuSeconds,
            long pushedBytes,
            long spilledBytes,
            double p99Millis) {}

    private final FlinkJob job;
    private final Worker worker;
    private final MiniCluster cluster;

    // The MiniCluster's numbers for those that are running, oldest first.
    private final Queue<Integer> taskManagers = new ArrayDeque<>();
    private int taskManagersStarted;

    /** With no worker, it is on Flink's own shuffle. */
    FlinkSide(FlinkJob job, Worker worker, Path directory) throws Exception {
        this.job = job;
        this.worker = worker;
        Map<String, String> settings = new HashMap<>(CLUSTER_SETTINGS);
        settings.put("io.tmp.dirs", directory.toString());
        if (worker != null) {
            settings.put("shuffle-service-factory.class", "io.shuttle.flink.ShuttleShuffleServiceFactory");
            settings.put("shuttle.workers", worker.address());
            settings.put("shuttle.pipelined.enabled", "true");
        }
        cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(Configuration.fromMap(settings))
                .setNumTaskManagers(job.taskManagers())
                .setNumSlotsPerTaskManager(SLOTS / job.taskManagers())
                .build());
        cluster.start();
        while (taskManagersStarted < job.taskManagers()) {
            taskManagers.add(taskManagersStarted++);
        }
    }

    Run run() throws Exception {
        StreamExecutionEnvironment environment = new StreamExecutionEnvironment(Configuration.fromMap(JOB_SETTINGS));
        boolean streaming = job.kind() == FlinkJob.Kind.STREAMING;
        environment.setRuntimeMode(streaming ? RuntimeExecutionMode.STREAMING : RuntimeExecutionMode.BATCH);
        job.graph().accept(environment, job.producedBytes());
        JobGraph graph = environment.getStreamGraph().getJobGraph();

        Service service = worker == null ? Processes.NONE : worker;
        Service.Usage before = service.usage();
        double cpuBefore = cpuSeconds();
        long start = System.nanoTime();
        Map<String, Object> results = execute(graph);
        double seconds = (System.nanoTime() - start) / 1e9;
        double cpu = cpuSeconds() - cpuBefore;
        Service.Usage used = service.usage().since(before);
        if (worker != null && used.pushedBytes() == 0) {
            throw new Failure("%s sent nothing through the worker", job.name());
        }
        return new Run(
                results, seconds, cpu, used.cpuSeconds(), used.pushedBytes(), used.spilledBytes(), p99Millis((List<?>)
                        results.remove(Graphs.LATENCIES)));
    }

    private Map<String, Object> execute(JobGraph graph) throws Exception {
        boolean loss = job.kind() == FlinkJob.Kind.BATCH_WITH_LOSS;
        Graphs.consumerCame = new CountDownLatch(1);
        Graphs.lossOver = new CountDownLatch(loss ? 1 : 0);
        cluster.submitJob(graph).get();
        if (loss) {
            if (!Graphs.consumerCame.await(LIMIT_MINUTES, TimeUnit.MINUTES)) {
                throw new Failure("the producers of %s did not finish", job.name());
            }
            cluster.terminateTaskManager(taskManagers.remove()).get();
            cluster.startTaskManager();
            taskManagers.add(taskManagersStarted++);
            Graphs.lossOver.countDown();
        }
        return new HashMap<>(cluster.requestJobResult(graph.getJobID())
                .get(LIMIT_MINUTES, TimeUnit.MINUTES)
                .toJobExecutionResult(getClass().getClassLoader())
                .getAllAccumulatorResults());
    }

    private static double p99Millis(List<?> nanos) {
        if (nanos == null) {
            return Double.NaN;
        }
        long[] sorted = nanos.stream().mapToLong(Long.class::cast).sorted().toArray();
        return sorted[sorted.length * 99 / 100] / 1e6;
    }

    private static double cpuSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
    }

    @Override
    public void close() {
        cluster.closeAsync().join();
    }
}
