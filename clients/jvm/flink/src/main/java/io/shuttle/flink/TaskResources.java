package io.shuttle.flink;

import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;

/** What the tasks of one TaskManager share. */
public final class TaskResources {
    public final NettyShuffleEnvironment netty;
    public final Transport transport = Transport.shared().with(new FlinkStorage());
    public final DirectMemory directMemory;
    public final Duration timeout;

    TaskResources(Settings settings, NettyShuffleEnvironment netty) {
        this.netty = netty;
        this.directMemory = new DirectMemory(netty.getConfiguration().batchShuffleReadMemoryBytes());
        this.timeout = settings.timeout;
    }

    /** The size of one of Flink's network buffers. */
    public int bufferBytes() {
        return netty.getConfiguration().networkBufferSize();
    }

    public Patience patience(BooleanSupplier cancelled) {
        return new Patience(timeout, () -> {
            if (cancelled.getAsBoolean()) {
                throw new CancelTaskException();
            }
        });
    }
}
