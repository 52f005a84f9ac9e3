package io.shuttle.flink.testing;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionJobVertex;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.executiongraph.IOMetrics;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.rest.util.RestMapperUtils;
import org.apache.flink.util.ExceptionUtils;

/** A job that has been submitted. */
public record TestJob(MiniCluster cluster, JobID id) {
    /** Fails the test unless the job succeeds. */
    public TestJob await() throws Exception {
        results();
        return this;
    }

    /** The job's accumulators, once it has succeeded. */
    public Map<String, Object> results() throws Exception {
        return new TreeMap<>(
                end().toJobExecutionResult(getClass().getClassLoader()).getAllAccumulatorResults());
    }

    /** The stack traces that the job fails with. */
    public String failure() {
        return ExceptionUtils.stringifyException(
                end().getSerializedThrowable().orElseThrow(() -> new AssertionError("The job did not fail")));
    }

    public void cancel() {
        cluster.cancelJob(id).join();
        end();
    }

    private JobResult end() {
        try {
            return cluster.requestJobResult(id).get();
        } catch (InterruptedException | ExecutionException e) {
            cluster.cancelJob(id);
            throw new AssertionError("The job has not ended", e);
        }
    }

    public AccessExecutionGraph graph() {
        return cluster.getArchivedExecutionGraph(id).join();
    }

    public AccessExecutionJobVertex vertex(String partOfName) {
        return graph().getAllVertices().values().stream()
                .filter(vertex -> vertex.getName().contains(partOfName))
                .findFirst()
                .orElseThrow(() -> new AssertionError("No vertex is named " + partOfName));
    }

    /** The number of each subtask's latest attempt, from 0. */
    public List<Integer> attempts(String partOfName) {
        return tasks(partOfName)
                .map(task -> task.getCurrentExecutionAttempt().getAttemptNumber())
                .toList();
    }

    public List<IOMetrics> metrics(String partOfName) {
        return tasks(partOfName)
                .map(task -> task.getCurrentExecutionAttempt().getIOMetrics())
                .toList();
    }

    /** The plan as it was run, in JSON. The method that has it differs between Flink's versions. */
    public String plan() throws Exception {
        AccessExecutionGraph graph = graph();
        Method getter = Arrays.stream(graph.getClass().getMethods())
                .filter(method -> method.getName().matches("get(Json)?Plan"))
                .findFirst()
                .orElseThrow();
        return RestMapperUtils.getStrictObjectMapper().writeValueAsString(getter.invoke(graph));
    }

    public long completedCheckpoints() {
        var statistics = graph().getCheckpointStatsSnapshot();
        return statistics == null ? 0 : statistics.getCounts().getNumberOfCompletedCheckpoints();
    }

    private Stream<AccessExecutionVertex> tasks(String partOfName) {
        return Arrays.stream(vertex(partOfName).getTaskVertices());
    }
}
