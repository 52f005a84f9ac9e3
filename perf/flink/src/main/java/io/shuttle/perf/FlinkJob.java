package io.shuttle.perf;

import java.util.List;
import java.util.function.Consumer;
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
        Consumer<StreamExecutionEnvironment> graph) {

    enum Kind {
        BATCH,
        /** The first TaskManager is replaced when the producers have finished. */
        BATCH_WITH_LOSS,
        STREAMING
    }

    private static final long GB = 1_000_000_000;

    static final List<FlinkJob> ALL = List.of(
            shuffle("flink-shuffle-1g", GB, new Rounds(2, 5)),
            shuffle("flink-shuffle-10g", 10 * GB, new Rounds(0, 3)),
            loss("flink-lose-only-task-manager", 1),
            loss("flink-lose-one-of-two", 2),
            new FlinkJob(
                    "flink-broadcast", Kind.BATCH, 1, new Rounds(1, 3), GB / 10, job -> Graphs.broadcast(job, GB / 10)),
            new FlinkJob(
                    "flink-stream-throughput", Kind.STREAMING, 2, new Rounds(1, 5), GB, job -> Graphs.stream(job, GB)),
            latency("flink-stream-latency", 100),
            latency("flink-stream-latency-unbuffered", 0));

    private static FlinkJob shuffle(String name, long bytes, Rounds rounds) {
        return new FlinkJob(name, Kind.BATCH, 1, rounds, bytes, job -> Graphs.shuffle(job, bytes));
    }

    private static FlinkJob loss(String name, int taskManagers) {
        return new FlinkJob(
                name, Kind.BATCH_WITH_LOSS, taskManagers, new Rounds(1, 3), GB / 2, job -> Graphs.hashed(job, GB / 2));
    }

    private static FlinkJob latency(String name, int bufferMillis) {
        long bytes = Graphs.PACED_RECORDS * Graphs.RECORD_BYTES;
        return new FlinkJob(name, Kind.STREAMING, 2, new Rounds(1, 3), bytes, job -> Graphs.paced(job, bufferMillis));
    }
}
