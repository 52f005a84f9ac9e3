package org.apache.flink.runtime.io.network.partition.consumer;

import java.io.IOException;
import java.util.Optional;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;

/** The base of Shuttle's channels. It is in Flink's package because a channel must override package-private methods. */
public abstract class ShuttleChannel extends InputChannel {
    private volatile boolean released;

    protected ShuttleChannel(
            SingleInputGate gate,
            int index,
            ResultPartitionID partition,
            IndexRange subpartitions,
            InputChannelMetrics metrics) {
        super(
                gate,
                index,
                partition,
                new ResultSubpartitionIndexSet(subpartitions),
                0,
                0,
                metrics.getNumBytesInRemoteCounter(),
                metrics.getNumBuffersInRemoteCounter());
    }

    /** The task has been deployed, and has not yet run any of the job's code. */
    protected void prepare() throws IOException {}

    /** The task is ready to read. */
    protected abstract void start() throws IOException;

    /** Returns null if there is nothing now. The gate asks again only after {@link #wake}. */
    protected abstract Buffer poll() throws IOException;

    /** Has the gate poll this channel. It takes the lock that the gate holds while it polls. */
    public final void wake() {
        notifyChannelNonEmpty();
    }

    @Override
    public final Optional<BufferAndAvailability> getNextBuffer() throws IOException {
        checkError();
        Buffer buffer = poll();
        if (buffer == null) {
            return Optional.empty();
        }
        numBytesIn.inc(buffer.getSize());
        numBuffersIn.inc();
        return Optional.of(new BufferAndAvailability(buffer, Buffer.DataType.NONE, 0, 0));
    }

    @Override
    final void setup() throws IOException {
        prepare();
    }

    @Override
    final void requestSubpartitions() throws IOException {
        start();
    }

    /** What the channels use is their gate's, and goes when it is closed. */
    @Override
    final void releaseAllResources() {
        released = true;
    }

    @Override
    final boolean isReleased() {
        return released;
    }

    @Override
    final void sendTaskEvent(TaskEvent event) {
        throw new UnsupportedOperationException("Shuttle carries no events from a consumer back to its producer");
    }

    @Override
    protected final int peekNextBufferSubpartitionIdInternal() {
        throw new UnsupportedOperationException("Only hybrid shuffle asks which subpartition is next");
    }

    @Override
    final void announceBufferSize(int bytes) {}

    @Override
    final int getBuffersInUseCount() {
        return 0;
    }
}
