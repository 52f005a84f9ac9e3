package io.shuttle.flink.batch;

import io.shuttle.ShuttleException;
import io.shuttle.flink.Buffers;
import io.shuttle.flink.ShuttlePartition;
import io.shuttle.flink.TaskResources;
import io.shuttle.flink.batch.BatchBuffer.Chain;
import io.shuttle.protocol.Description;
import io.shuttle.transport.Patience;
import io.shuttle.write.Attempt;
import io.shuttle.write.BatchWriter;
import io.shuttle.write.WriteListener;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;

/** A producer's side of a blocking edge. The task's thread fills the buffer, and pushes all of it when it is full. */
public final class BatchPartition extends ShuttlePartition {
    private static final int MAX_FRAME_BYTES = BatchBuffer.BATCH_BYTES - Frames.HEADER_BYTES;

    // Enough for a push to be worth the wait for its acknowledgement.
    private static final int USUAL_BUFFER_BYTES = 4 << 20;

    private final TaskResources resources;
    private final BatchDescriptor descriptor;
    private final Patience patience;
    private final int sharedStream;

    private BatchBuffer buffer;
    private BatchWriter writer;
    private int[] streamsByHome;
    private byte[] raw;
    private ByteBuffer frame;
    private boolean dataSinceShared;

    // Since the last push, and without the frames' headers: Flink's scheduler should see what it would see on Netty.
    private long broadcastBytes;

    public BatchPartition(TaskResources resources, String task, int index, ResultPartitionDeploymentDescriptor output) {
        super(
                resources,
                task,
                index,
                output,
                buffers(
                        output.getNumberOfSubpartitions(),
                        resources.bufferBytes(),
                        resources.netty.getConfiguration().sortShuffleMinBuffers()));
        this.resources = resources;
        this.descriptor = (BatchDescriptor) output.getShuffleDescriptor();
        this.patience = resources.patience(this::isReleased);
        this.sharedStream = numSubpartitions;
    }

    /** How many network buffers it takes: a batch for each subpartition, but no more than Flink's sort shuffle needs. */
    public static int buffers(int subpartitions, int bufferBytes, int sortShuffleBuffers) {
        long wanted = Math.max(USUAL_BUFFER_BYTES, (long) subpartitions * BatchBuffer.BATCH_BYTES) / bufferBytes;
        return (int) Math.max(BatchBuffer.BATCH_BYTES / bufferBytes + 1, Math.min(wanted, sortShuffleBuffers));
    }

    @Override
    protected void setupInternal() {
        Exchange exchange = descriptor.exchange;
        int partitions = exchange.dataPartition(descriptor.map(), numSubpartitions);
        writer = new BatchWriter(
                resources.transport,
                exchange.shuffle,
                patience,
                new Attempt(descriptor.attempt, descriptor.map(), partitions),
                resources.netty.getConfiguration().isBatchShuffleCompressionEnabled(),
                WriteListener.NONE);
        writer.goHomeByHome();
        streamsByHome = IntStream.rangeClosed(0, sharedStream)
                .boxed()
                .sorted(Comparator.comparingInt(stream -> exchange.shuffle.home(partitionOf(stream))))
                .mapToInt(Integer::intValue)
                .toArray();
        buffer = new BatchBuffer(bufferPool, resources.bufferBytes(), numSubpartitions);
        raw = new byte[BatchBuffer.BATCH_BYTES];
        frame = ByteBuffer.allocate(BatchBuffer.BATCH_BYTES);
    }

    private int partitionOf(int stream) {
        return stream == sharedStream
                ? descriptor.exchange.sharedPartition(descriptor.map())
                : descriptor.exchange.dataPartition(descriptor.map(), stream);
    }

    @Override
    public void emitRecord(ByteBuffer record, int subpartition) throws IOException {
        dataSinceShared = true;
        if (!buffer.tryAddToBlock(subpartition, record)) {
            while (record.hasRemaining()) {
                int bytes = Math.min(record.remaining(), BatchBuffer.BATCH_BYTES);
                add(subpartition, record, bytes, bytes < record.remaining(), false);
            }
        }
    }

    @Override
    public void broadcastRecord(ByteBuffer record) throws IOException {
        while (record.hasRemaining()) {
            share(Buffers.RECORDS, record);
        }
    }

    @Override
    public void broadcastEvent(AbstractEvent event, boolean priority) throws IOException {
        ByteBuffer serialized = EventSerializer.toSerializedEvent(event);
        if (serialized.remaining() > MAX_FRAME_BYTES) {
            throw new ShuttleException("Shuttle takes events of up to " + MAX_FRAME_BYTES + " bytes, and a "
                    + event.getClass().getName() + " has " + serialized.remaining());
        }
        share(Buffers.EVENT, serialized);
    }

    /** Moves as much of the source as one frame holds to the shared stream. */
    private void share(byte kind, ByteBuffer source) throws IOException {
        int bytes = Math.min(source.remaining(), MAX_FRAME_BYTES);
        frame.clear().put(kind).putInt(bytes);
        source.get(frame.array(), Frames.HEADER_BYTES, bytes);
        add(sharedStream, frame.clear(), Frames.HEADER_BYTES + bytes, source.hasRemaining(), dataSinceShared);
        dataSinceShared = false;
        broadcastBytes += bytes;
    }

    private void add(int stream, ByteBuffer source, int bytes, boolean continued, boolean newBatch) throws IOException {
        checkInProduceState();
        while (!buffer.tryAdd(stream, source, bytes, continued, newBatch)) {
            push(false);
        }
    }

    @Override
    public void finish() throws IOException {
        broadcastEvent(EndOfPartitionEvent.INSTANCE, false);
        push(true);
        super.finish();
    }

    /** Returns when all is acknowledged, so that the writer holds direct memory only while it has its turn. */
    private void push(boolean last) throws IOException {
        patience.checkCancelled();
        resources.directMemory.beginPushing(patience);
        try {
            for (int stream : streamsByHome) {
                pushStream(stream, last);
            }
            buffer.clear();
            countBroadcastBytes();
            writer.finish();
            if (last && descriptor.exchange.summarized) {
                Summaries.write(writer, resultPartitionBytes.createSnapshot());
            }
        } finally {
            resources.directMemory.endPushing();
        }
    }

    private void pushStream(int stream, boolean last) throws IOException {
        int partition = partitionOf(stream);
        if (last && buffer.first(stream) == null) {
            writer.write(partition, raw, 0, 0, Description.LAST, 0);
        }
        for (Chain batch = buffer.first(stream); batch != null; batch = batch.next) {
            int flags = batch.continued ? Description.CONTINUED : 0;
            buffer.copy(batch, raw);
            writer.write(
                    partition,
                    raw,
                    batch.bytes,
                    batch.position,
                    last && batch.next == null ? Description.LAST : flags,
                    0);
            if (stream == sharedStream) {
                numBuffersOut.inc(numSubpartitions);
            } else {
                numBuffersOut.inc();
                numBytesOut.inc(batch.bytes);
                resultPartitionBytes.inc(stream, batch.bytes);
            }
        }
    }

    /** Flink counts a broadcast once for each subpartition, however it is stored. */
    private void countBroadcastBytes() {
        numBytesOut.inc(broadcastBytes * numSubpartitions);
        resultPartitionBytes.incAll(broadcastBytes);
        broadcastBytes = 0;
    }

    /** Nobody reads before the producer has finished, so there is no hurry. */
    @Override
    public void flushAll() {}

    @Override
    public void flush(int subpartition) {}

    @Override
    public CompletableFuture<?> getAvailableFuture() {
        return AVAILABLE;
    }

    /** The task's thread sees that it is released when it next waits or pushes, and frees all in {@link #close}. */
    @Override
    protected void releaseInternal() {}

    @Override
    public void close() {
        if (writer != null) {
            writer.close();
        }
        if (buffer != null) {
            buffer.close();
        }
        super.close();
    }
}
