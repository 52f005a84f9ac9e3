package io.shuttle.perf;

import java.io.Serializable;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageCompleted;

/** Adds up what Spark reports of its stages. */
final class StageTotals extends SparkListener {
    /** Reduce-side spill is counted by its size in memory. */
    record Bytes(long shuffled, long spilled) implements Serializable {}

    private static final String MARKER = "shuttle.perf.marker";
    private static final int LIMIT_SECONDS = 60;

    private final JavaSparkContext context;
    private final BlockingQueue<Bytes> finished = new LinkedBlockingQueue<>(1);

    // Only the listener thread touches these.
    private long shuffled;
    private long spilled;

    StageTotals(JavaSparkContext context) {
        this.context = context;
    }

    /**
     * Returns the totals since the last call. Events arrive late but in order, so this sends an empty
     * job after them and waits to hear of it.
     */
    Bytes take() throws InterruptedException {
        context.setLocalProperty(MARKER, "true");
        context.emptyRDD().count();
        context.setLocalProperty(MARKER, null);

        Bytes bytes = finished.poll(LIMIT_SECONDS, TimeUnit.SECONDS);
        if (bytes == null) {
            throw new Failure("Spark's events did not arrive in %d s", LIMIT_SECONDS);
        }
        return bytes;
    }

    @Override
    public void onStageCompleted(SparkListenerStageCompleted event) {
        TaskMetrics metrics = event.stageInfo().taskMetrics();
        shuffled += metrics.shuffleWriteMetrics().bytesWritten();

        boolean readsShuffle = event.stageInfo().parentIds().nonEmpty();
        if (readsShuffle) {
            spilled += metrics.memoryBytesSpilled();
        }
    }

    @Override
    public void onJobStart(SparkListenerJobStart event) {
        if (event.properties().getProperty(MARKER) == null) {
            return;
        }
        finished.add(new Bytes(shuffled, spilled));
        shuffled = 0;
        spilled = 0;
    }
}
