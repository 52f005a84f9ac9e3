package io.shuttle.perf.chaos;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskStart;

/** Counts the tasks that compute a partition again. Their stage may have a new id, so they are known by its RDD. */
final class RerunCounter extends SparkListener {
    private record Partition(int rdd, int number) {}

    private final Map<Integer, Integer> rddByStage = new HashMap<>();
    private final Set<Partition> started = new HashSet<>();
    private int reruns;

    /** The count since the last call. */
    synchronized int take() {
        int taken = reruns;
        reruns = 0;
        return taken;
    }

    @Override
    public synchronized void onStageSubmitted(SparkListenerStageSubmitted event) {
        rddByStage.put(
                event.stageInfo().stageId(), event.stageInfo().rddInfos().head().id());
    }

    @Override
    public synchronized void onTaskStart(SparkListenerTaskStart event) {
        if (!started.add(
                new Partition(rddByStage.get(event.stageId()), event.taskInfo().partitionId()))) {
            reruns++;
        }
    }
}
