package io.shuttle.perf;

import java.util.List;
import java.util.Optional;
import java.util.function.ObjLongConsumer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A job to measure. The TaskManagers have two slots between them.
 *
 * @param producedBytes of records, before any is copied for a broadcast
 */
record FlinkJob(
        String name,
        Kind kind,
        int taskManagers,
        Rounds rounds,
        long producedBytes,
        ObjLongConsumer<StreamExecutionEnvironment> graph) {

    enum Kind {
        BATCH,
        /** The first TaskManager is replaced when the producers have finished. */
        BATCH_WITH_LOSS,
        STREAMING
    }

    private static final long GB = 1_000_000_000;

    static final List<FlinkJob> ALL = List.of(
            new FlinkJob("flink-shuffle-1g", Kind.BATCH, 1, new Rounds(2, 5), GB, Graphs::shuffle),
            new FlinkJob("flink-shuffle-10g", Kind.BATCH, 1, new Rounds(0, 3), 10 * GB, Graphs::shuffle),
            loss("flink-lose-only-task-manager", 1),
            loss("flink-lose-one-of-two", 2),
            new FlinkJob("flink-broadcast", Kind.BATCH, 1, new Rounds(1, 3), GB / 10, Graphs::broadcast),
            new FlinkJob("flink-stream-throughput", Kind.STREAMING, 2, new Rounds(1, 5), GB, Graphs::stream),
            latency("flink-stream-latency", 100),
            latency("flink-stream-latency-unbuffered", 0));

    /** The jobs that measure latency have one size. */
    Optional<FlinkJob> atScale(double scale) {
        return scale != 1 && measuresLatency()
                ? Optional.empty()
                : Optional.of(new FlinkJob(name, kind, taskManagers, rounds, Math.round(producedBytes * scale), graph));
    }

    /** Such a job is paced, so its time says nothing. */
    boolean measuresLatency() {
        return name.contains("latency");
    }

    private static FlinkJob loss(String name, int taskManagers) {
        return new FlinkJob(name, Kind.BATCH_WITH_LOSS, taskManagers, new Rounds(1, 3), GB / 2, Graphs::hashed);
    }

    private static FlinkJob latency(String name, int bufferMillis) {
        long bytes = Graphs.PACED_RECORDS * Graphs.RECORD_BYTES;
        return new FlinkJob(
                name, Kind.STREAMING, 2, new Rounds(1, 3), bytes, (job, size) -> Graphs.paced(job, bufferMillis));
    }
}
