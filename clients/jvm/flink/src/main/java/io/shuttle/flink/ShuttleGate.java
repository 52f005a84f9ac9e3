package io.shuttle.flink;

import java.time.Duration;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.throughput.ThroughputCalculator;
import org.apache.flink.util.clock.SystemClock;

/** Flink's own gate, with no channels yet, and without the buffers that Netty's channels would need. */
public final class ShuttleGate extends SingleInputGate {
    /** Flink's gate takes one network buffer, whether it needs it or not. */
    public static final int BUFFERS = 1;

    ShuttleGate(
            TaskResources resources,
            String task,
            int index,
            InputGateDeploymentDescriptor input,
            PartitionProducerStateProvider producers,
            int channels) {
        super(
                task,
                index,
                input.getConsumedResultId(),
                input.getConsumedPartitionType(),
                channels,
                producers,
                () -> resources.netty.getNetworkBufferPool().createBufferPool(BUFFERS, BUFFERS),
                null,
                resources.netty.getNetworkBufferPool(),
                resources.bufferBytes(),
                new ThroughputCalculator(SystemClock.getInstance()),
                null);
    }

    /** Debloating sizes Netty's buffers, and this gate has none. */
    @Override
    public void triggerDebloating() {}

    @Override
    public Duration getLastEstimatedTimeToConsume() {
        return Duration.ZERO;
    }
}
