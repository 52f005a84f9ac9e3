package io.shuttle.flink.batch;

import io.shuttle.flink.Source;
import java.io.IOException;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.partition.consumer.ShuttleChannel;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** One producer's way into a gate. Its input does all the work. */
final class BatchChannel extends ShuttleChannel {
    private final BatchInput input;

    /** Null until the producer has finished. Guarded by the input. */
    BatchDescriptor descriptor;

    BatchChannel(BatchInput input, SingleInputGate gate, int index, Source source, InputChannelMetrics metrics) {
        super(gate, index, source.descriptor.getResultPartitionID(), source.subpartitions, metrics);
        this.input = input;
        this.descriptor = source.descriptor.isUnknown() ? null : (BatchDescriptor) source.descriptor;
    }

    @Override
    protected void start() {
        if (getChannelIndex() == 0) {
            wake();
        }
    }

    @Override
    protected Buffer poll() throws IOException {
        return input.poll(this);
    }

    /** As on Flink's own blocking edges, no event blocks a channel. */
    @Override
    public void resumeConsumption() {}

    /** The producer has finished long ago. */
    @Override
    public void acknowledgeAllRecordsProcessed() {}
}
