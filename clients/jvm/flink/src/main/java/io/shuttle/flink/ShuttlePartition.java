package io.shuttle.flink;

import java.io.IOException;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;

/** What Shuttle's two kinds of output share. The TaskManager does not list them, since it serves none of their data. */
public abstract class ShuttlePartition extends ResultPartition {
    private final TaskResources resources;
    private final int buffers;
    private boolean dataEnded;

    /** Takes this many of Flink's network buffers, when the task starts. */
    protected ShuttlePartition(
            TaskResources resources, String task, int index, ResultPartitionDeploymentDescriptor output, int buffers) {
        super(
                task,
                index,
                output.getShuffleDescriptor().getResultPartitionID(),
                output.getPartitionType(),
                output.getNumberOfSubpartitions(),
                output.getMaxParallelism(),
                resources.netty.getResultPartitionManager(),
                null,
                null);
        this.resources = resources;
        this.buffers = buffers;
        isNumberOfPartitionConsumerUndefined(output.isNumberOfPartitionConsumerUndefined());
    }

    @Override
    public final void setup() throws IOException {
        bufferPool = resources.netty.getNetworkBufferPool().createBufferPool(buffers, buffers);
        bufferPool.reserveSegments(buffers);
        setupInternal();
    }

    @Override
    public final void notifyEndOfData(StopMode mode) throws IOException {
        if (!dataEnded) {
            broadcastEvent(new EndOfData(mode), false);
            dataEnded = true;
        }
    }

    /** The thread that cancels a task calls this while the task's own may still be writing. */
    @Override
    public final void fail(Throwable cause) {
        release(cause);
    }

    /** Only unaligned checkpoints need this. */
    @Override
    public final void alignedBarrierTimeout(long checkpoint) {}

    /** Only unaligned checkpoints need this. */
    @Override
    public final void abortCheckpoint(long checkpoint, CheckpointException cause) {}

    @Override
    protected final ResultSubpartitionView createSubpartitionView(int index, BufferAvailabilityListener listener) {
        throw new IllegalStateException("Consumers read " + partitionId + " from Shuttle's workers");
    }

    @Override
    public final int getNumberOfQueuedBuffers() {
        return 0;
    }

    @Override
    public final int getNumberOfQueuedBuffers(int subpartition) {
        return 0;
    }

    @Override
    public final long getSizeOfQueuedBuffersUnsafe() {
        return 0;
    }
}
