package io.shuttle.perf.chaos;

import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Ends a job, in one task. Its digest is part of each checkpoint, unlike an accumulator, so a row that a restart loses
 * or repeats shows in it.
 */
final class DigestOperator extends AbstractStreamOperator<Long> implements OneInputStreamOperator<Long, Long> {
    /** The task runs in the JVM that submits the job. */
    static final AtomicReference<Digest> RESULT = new AtomicReference<>();

    private static final long serialVersionUID = 1;

    private transient ListState<long[]> saved;
    private transient Digest digest;

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        saved = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("digest", long[].class));
        digest = Digest.EMPTY;
        for (long[] restored : saved.get()) {
            digest = new Digest(restored[0], restored[1]);
        }
    }

    @Override
    public void processElement(StreamRecord<Long> hash) {
        digest = digest.with(hash.getValue());
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        saved.update(List.of(new long[] {digest.rows(), digest.sum()}));
    }

    @Override
    public void finish() {
        RESULT.set(digest);
    }
}
