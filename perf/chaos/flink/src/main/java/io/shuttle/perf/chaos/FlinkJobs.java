package io.shuttle.perf.chaos;

import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Short batch and streaming jobs. Each hashes all the bytes that it has shuffled. An instance makes one job. */
final class FlinkJobs {
    static final Map<String, Function<FlinkJobs, JobGraph>> ALL = new TreeMap<>(Map.of(
            "batch-keyed", FlinkJobs::batchKeyed,
            "batch-round-robin", FlinkJobs::batchRoundRobin,
            "batch-broadcast", FlinkJobs::batchBroadcast,
            "stream-keyed", FlinkJobs::streamKeyed,
            "stream-round-robin", FlinkJobs::streamRoundRobin));

    static final int SLOTS = 2;

    private static final int BATCH_TASKS = 4;
    private static final int KEYS = 2000;
    private static final long CHECKPOINT_MILLIS = 100;
    private static final TypeInformation<Tuple2<Long, byte[]>> ROW =
            Types.TUPLE(Types.LONG, TypeInformation.of(byte[].class));

    private final StreamExecutionEnvironment environment = new StreamExecutionEnvironment();
    private final long seed;

    FlinkJobs(long seed) {
        this.seed = seed;
    }

    private JobGraph batchKeyed() {
        inBatchMode();
        return digest(hashes(rows(Payloads.ROWS, BATCH_TASKS).keyBy(row -> row.f0, Types.LONG)));
    }

    /** A rerun deals the rows differently, so Flink must also run again whatever read the first deal. */
    private JobGraph batchRoundRobin() {
        inBatchMode();
        return digest(hashes(rows(Payloads.ROWS / 2, BATCH_TASKS)
                .rebalance()
                .map(row -> row, ROW)
                .rebalance()));
    }

    private JobGraph batchBroadcast() {
        inBatchMode();
        return digest(hashes(rows(Payloads.ROWS / 3, SLOTS).broadcast()));
    }

    /** There is one producer, so each key's rows must come in their order. */
    private JobGraph streamKeyed() {
        withCheckpoints();
        return digest(rows(Payloads.ROWS, 1).keyBy(row -> row.f0, Types.LONG).map(new RunningHash()));
    }

    private JobGraph streamRoundRobin() {
        withCheckpoints();
        return digest(hashes(rows(Payloads.ROWS, SLOTS).rebalance()));
    }

    private void inBatchMode() {
        environment.setRuntimeMode(RuntimeExecutionMode.BATCH).setParallelism(BATCH_TASKS);
    }

    private void withCheckpoints() {
        environment.enableCheckpointing(CHECKPOINT_MILLIS).setParallelism(SLOTS);
    }

    private DataStream<Tuple2<Long, byte[]>> rows(int count, int producers) {
        long seed = this.seed;
        return environment
                .fromSequence(0, count - 1)
                .setParallelism(producers)
                .map(row -> Tuple2.of(Payloads.key(seed, row, KEYS), Payloads.of(seed, row)), ROW)
                .setParallelism(producers);
    }

    private static DataStream<Long> hashes(DataStream<Tuple2<Long, byte[]>> rows) {
        return rows.map(row -> Digest.hash(row.f0, row.f1), Types.LONG);
    }

    private JobGraph digest(DataStream<Long> hashes) {
        hashes.transform("digest", Types.LONG, new DigestOperator()).setParallelism(1);
        return environment.getStreamGraph().getJobGraph();
    }

    /** Gives each row a hash of all its key's rows so far. */
    private static final class RunningHash extends RichMapFunction<Tuple2<Long, byte[]>, Long> {
        private static final long serialVersionUID = 1;

        private transient ValueState<Long> last;

        @Override
        public void open(OpenContext context) {
            last = getRuntimeContext().getState(new ValueStateDescriptor<>("last", Types.LONG));
        }

        @Override
        public Long map(Tuple2<Long, byte[]> row) throws Exception {
            long hash = Digest.mix(Objects.requireNonNullElse(last.value(), 0L), Digest.hash(row.f0, row.f1));
            last.update(hash);
            return hash;
        }
    }
}
