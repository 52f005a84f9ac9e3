package io.shuttle.flink.live;

import io.shuttle.flink.Source;
import io.shuttle.flink.TaskResources;
import io.shuttle.live.LiveReader;
import java.util.List;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** A consumer's side of a pipelined edge: one reader, whose budget the channels share out evenly. */
public final class LiveInput {
    // With Netty's 8 for a gate, a frame would take several round trips. More is more for a barrier to wait behind.
    private static final int BUFFERS_PER_CHANNEL = 2;
    private static final int BUFFERS_PER_GATE = 24;
    private static final long MAX_BUDGET_BYTES = 8 << 20;

    private LiveInput() {}

    /** Gives the gate its channels. */
    public static void attach(
            TaskResources resources, SingleInputGate gate, List<Source> sources, InputChannelMetrics metrics) {
        long buffers = (long) sources.size() * BUFFERS_PER_CHANNEL + BUFFERS_PER_GATE;
        long budgetBytes = Math.min(MAX_BUDGET_BYTES, buffers * resources.bufferBytes());
        LiveReader reader = new LiveReader(budgetBytes, sources.size(), resources.timeout);
        LiveChannel[] channels = new LiveChannel[sources.size()];
        for (int index = 0; index < channels.length; index++) {
            channels[index] = new LiveChannel(reader, gate, index, sources.get(index), metrics);
        }
        gate.setInputChannels(channels);
        gate.getCloseFuture().thenRun(reader::close);
    }
}
