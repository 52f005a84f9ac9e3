package io.shuttle.flink.live;

import io.shuttle.flink.Buffers;
import io.shuttle.flink.Source;
import io.shuttle.live.LiveReader;
import io.shuttle.live.LiveStream;
import java.io.IOException;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.partition.consumer.ShuttleChannel;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.util.Preconditions;

/** Tails one producer's stream. After an aligned barrier it stands still, holding only its own window. */
final class LiveChannel extends ShuttleChannel {
    private final LiveReader reader;
    private final LiveDescriptor descriptor;
    private final int subpartition;

    // These belong to the task's thread.
    private LiveStream stream;
    private boolean blocked;

    private volatile boolean started;

    LiveChannel(LiveReader reader, SingleInputGate gate, int index, Source source, InputChannelMetrics metrics) {
        super(gate, index, source.descriptor.getResultPartitionID(), source.subpartitions, metrics);
        Preconditions.checkArgument(source.subpartitions.size() == 1, "A pipelined channel reads one subpartition");
        this.reader = reader;
        this.descriptor = (LiveDescriptor) source.descriptor;
        this.subpartition = source.subpartitions.getStartIndex();
    }

    /** A task may take longer to restore its state than a worker keeps an output with neither writer nor reader. */
    @Override
    protected void prepare() throws IOException {
        stream = reader.open(descriptor.output(), subpartition, () -> {
            if (started) {
                wake();
            }
        });
    }

    @Override
    protected void start() {
        started = true;
        wake();
    }

    @Override
    protected Buffer poll() throws IOException {
        byte[] message = blocked ? null : stream.poll();
        if (message == null) {
            return null;
        }
        Buffer buffer = Buffers.of(message[message.length - 1], message, message.length - 1);
        blocked = buffer.getDataType().isBlockingUpstream();
        if (!blocked && stream.backlog() > 0) {
            wake();
        }
        return buffer;
    }

    @Override
    public void resumeConsumption() {
        blocked = false;
        wake();
    }

    @Override
    public void acknowledgeAllRecordsProcessed() {
        stream.acknowledge();
    }
}
