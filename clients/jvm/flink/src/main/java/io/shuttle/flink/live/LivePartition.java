package io.shuttle.flink.live;

import io.shuttle.ShuttleException;
import io.shuttle.flink.Buffers;
import io.shuttle.flink.JobRefusedException;
import io.shuttle.flink.Settings;
import io.shuttle.flink.ShuttlePartition;
import io.shuttle.flink.TaskResources;
import io.shuttle.live.LiveWriter;
import io.shuttle.transport.Patience;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.partition.ChannelStateHolder;

/** A producer's side of a pipelined edge. A subpartition's records leave when its lane is full, or is flushed. */
public final class LivePartition extends ShuttlePartition implements ChannelStateHolder {
    // A consumer holds a message of each producer, so the lanes of a wide edge are short.
    private static final int ALL_LANES_BYTES = 8 << 20;
    private static final int MIN_LANE_BYTES = 1 << 10;
    private static final int MAX_LANE_BYTES = 256 << 10;

    // A task stops between records when its output is unavailable. This is how much more one record may bring about.
    private static final int OVERDRAFT_BYTES = 256 << 10;

    private static final ByteBuffer RECORDS = ByteBuffer.wrap(new byte[] {Buffers.RECORDS});
    private static final ByteBuffer EVENT = ByteBuffer.wrap(new byte[] {Buffers.EVENT});

    // Consumers fail when the writer goes. By then the JobManager should have the failure that was the cause.
    private static final Executor SOON = CompletableFuture.delayedExecutor(2, TimeUnit.SECONDS);

    private final TaskResources resources;
    private final LiveDescriptor descriptor;
    private final Patience patience;
    private final List<MemorySegment> segments = new ArrayList<>();
    private final Lane[] lanes;
    private LiveWriter writer;

    // Guarded by this.
    private int overdraftBytes;
    private boolean closed;

    private volatile boolean overdrawn;
    private volatile IOException failure;

    public LivePartition(TaskResources resources, String task, int index, ResultPartitionDeploymentDescriptor output) {
        super(resources, task, index, output, buffers(output.getNumberOfSubpartitions(), resources.bufferBytes()));
        this.resources = resources;
        this.descriptor = (LiveDescriptor) output.getShuffleDescriptor();
        this.patience = resources.patience(this::isReleased);
        this.lanes = new Lane[numSubpartitions];
    }

    /** How many network buffers it takes, which is fewer than Netty's partition would. */
    public static int buffers(int subpartitions, int bufferBytes) {
        int lanesPerBuffer = bufferBytes / laneBytes(subpartitions, bufferBytes);
        return (subpartitions + lanesPerBuffer - 1) / lanesPerBuffer;
    }

    private static int laneBytes(int subpartitions, int bufferBytes) {
        int share = Math.max(MIN_LANE_BYTES, Integer.highestOneBit(ALL_LANES_BYTES / subpartitions));
        return Math.min(share, Math.min(MAX_LANE_BYTES, bufferBytes));
    }

    @Override
    protected void setupInternal() throws IOException {
        int laneBytes = laneBytes(numSubpartitions, resources.bufferBytes());
        int lanesPerBuffer = resources.bufferBytes() / laneBytes;
        for (int lane = 0; lane < lanes.length; lane++) {
            if (lane % lanesPerBuffer == 0) {
                segments.add(bufferPool.requestMemorySegment());
            }
            lanes[lane] = new Lane(segments.get(lane / lanesPerBuffer), lane % lanesPerBuffer * laneBytes, laneBytes);
        }
        writer = LiveWriter.start(descriptor.output(), resources.timeout, cause -> failure = cause);
    }

    /** A task calls this before it runs any of the job's code, with a real writer if its checkpoints are unaligned. */
    @Override
    public void setChannelStateWriter(ChannelStateWriter channelState) {
        if (channelState != ChannelStateWriter.NO_OP) {
            throw new JobRefusedException(Settings.NO_UNALIGNED);
        }
    }

    @Override
    public void emitRecord(ByteBuffer record, int subpartition) throws IOException {
        if (overdrawn || failure != null) {
            awaitConsumers();
        }
        while (!lanes[subpartition].add(record)) {
            synchronized (this) {
                send(subpartition);
                lanes[subpartition].rewind();
            }
            if (overdrawn) {
                awaitConsumers();
            }
        }
    }

    @Override
    public void broadcastRecord(ByteBuffer record) throws IOException {
        int start = record.position();
        for (int subpartition = 0; subpartition < numSubpartitions; subpartition++) {
            emitRecord(record.position(start), subpartition);
        }
    }

    /** It never waits: all consumers must have a barrier before anything that follows it can use up the credit. */
    @Override
    public synchronized void broadcastEvent(AbstractEvent event, boolean priority) throws IOException {
        checkInProduceState();
        if (priority) {
            throw new JobRefusedException(Settings.NO_UNALIGNED);
        }
        ByteBuffer serialized = EventSerializer.toSerializedEvent(event);
        for (int subpartition = 0; subpartition < numSubpartitions; subpartition++) {
            send(subpartition);
            write(subpartition, serialized, EVENT);
        }
        writer.flush();
    }

    @Override
    public void flushAll() {
        for (int subpartition = 0; subpartition < numSubpartitions; subpartition++) {
            flush(subpartition);
        }
    }

    /** A failure is for the task's thread to throw, with its next record or event. */
    @Override
    public synchronized void flush(int subpartition) {
        try {
            if (!closed) {
                send(subpartition);
                writer.flush();
            }
        } catch (IOException e) {
            failure = e;
        }
    }

    private void send(int subpartition) throws IOException {
        ByteBuffer records = lanes[subpartition].take();
        if (records != null) {
            write(subpartition, records, RECORDS);
        }
    }

    private void write(int subpartition, ByteBuffer bytes, ByteBuffer kind) throws IOException {
        overdraftBytes = writer.isAvailable() ? 0 : overdraftBytes + bytes.remaining();
        overdrawn = overdraftBytes > OVERDRAFT_BYTES;
        numBytesOut.inc(bytes.remaining());
        numBuffersOut.inc();
        resultPartitionBytes.inc(subpartition, bytes.remaining());
        writer.write(subpartition, bytes, kind);
    }

    private void awaitConsumers() throws IOException {
        await(writer.available());
        overdrawn = false;
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
    }

    /** Waiting for slow consumers has no limit. A worker that is silent fails the writer, which ends the wait. */
    private void await(CompletableFuture<Void> event) throws IOException {
        while (true) {
            patience.checkCancelled();
            try {
                event.get(Patience.CANCELLATION_CHECK_MILLIS, TimeUnit.MILLISECONDS);
                return;
            } catch (TimeoutException e) {
                // Time to see whether the task is cancelled.
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (ExecutionException e) {
                throw new IOException(e.getCause().getMessage(), e.getCause());
            }
        }
    }

    @Override
    public CompletableFuture<?> getAvailableFuture() {
        CompletableFuture<Void> available = writer.available();
        return available.isDone() ? AVAILABLE : available;
    }

    /** A task would wait for ever for a future that has failed. It goes on to {@link #finish}, which throws. */
    @Override
    public CompletableFuture<Void> getAllDataProcessedFuture() {
        return writer.acknowledged().exceptionally(cause -> null);
    }

    @Override
    public void finish() throws IOException {
        broadcastEvent(EndOfPartitionEvent.INSTANCE, false);
        await(writer.finish());
        super.finish();
    }

    /** The task's thread sees that it is released when it next waits, and frees all in {@link #close}. */
    @Override
    protected void releaseInternal() {}

    @Override
    public synchronized void close() {
        if (!closed && writer != null) {
            SOON.execute(writer::close);
        }
        closed = true;
        // A thread that a source has left behind must not write to lanes whose memory is another task's.
        failure = new ShuttleException("The task has ended");
        segments.forEach(segment -> bufferPool.recycle(segment));
        segments.clear();
        super.close();
    }
}
