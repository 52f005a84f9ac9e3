package io.shuttle.flink.batch;

import io.shuttle.DataLostException;
import io.shuttle.flink.Source;
import io.shuttle.flink.TaskResources;
import io.shuttle.protocol.Batch;
import io.shuttle.read.BatchReader;
import io.shuttle.read.Ledger;
import io.shuttle.transport.Patience;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;

/**
 * A consumer's side of a blocking edge: one reader for all the channels of a gate.
 *
 * <p>The task's thread does the reading when the gate polls, and the sockets' buffers overlap it with the task's work.
 * Only the channel whose batch is next is awake, so the gate follows the reader's order, and the reader holds one batch
 * however many channels there are. The gate's lock comes before this one's.
 */
public final class BatchInput {
    private final TaskResources resources;
    private final Patience patience;
    private final List<BatchChannel> channels = new ArrayList<>();
    private final Map<IntermediateResultPartitionID, BatchChannel> channelsByProducer = new HashMap<>();

    // The task is mostly done with a batch when it asks for the next, so one array serves them all.
    private final AtomicReference<MemorySegment> spare = new AtomicReference<>();

    // Guarded by this.
    private final Map<Long, BatchChannel> channelsByAttempt = new HashMap<>();
    private final Queue<Buffer> ready = new ArrayDeque<>();
    private BatchChannel readyChannel;
    private BatchReader reader;
    private boolean started;

    /** Gives the gate its channels. */
    public BatchInput(
            TaskResources resources, SingleInputGate gate, List<Source> sources, InputChannelMetrics metrics) {
        this.resources = resources;
        this.patience = resources.patience(gate.getCloseFuture()::isDone);
        for (Source source : sources) {
            BatchChannel channel = new BatchChannel(this, gate, channels.size(), source, metrics);
            channels.add(channel);
            channelsByProducer.put(channel.getPartitionId().getPartitionId(), channel);
            if (channel.descriptor != null) {
                channelsByAttempt.put(channel.descriptor.attempt, channel);
            }
        }
        gate.setInputChannels(channels.toArray(new BatchChannel[0]));
        gate.getCloseFuture().thenRun(this::closeReader);
    }

    /** Takes the descriptor of a producer that has finished since the task was deployed. */
    public void learn(BatchDescriptor descriptor) {
        BatchChannel channel =
                channelsByProducer.get(descriptor.getResultPartitionID().getPartitionId());
        synchronized (this) {
            if (channel == null || channel.descriptor != null) {
                return;
            }
            channel.descriptor = descriptor;
            channelsByAttempt.put(descriptor.attempt, channel);
        }
        channel.wake();
    }

    /** Returns null if it is not this channel's turn. */
    synchronized Buffer poll(BatchChannel channel) throws IOException {
        if (channelsByAttempt.size() < channels.size()) {
            return null;
        }
        if (ready.isEmpty()) {
            readBatch();
        }
        Buffer buffer = channel == readyChannel ? ready.poll() : null;
        if (!ready.isEmpty()) {
            readyChannel.wake();
        } else if (reader != null) {
            channelsByAttempt.get(reader.peek().attempt()).wake();
        }
        return buffer;
    }

    private void readBatch() throws IOException {
        patience.checkCancelled();
        try {
            if (!started) {
                openReader();
            }
            if (reader != null) {
                decode(reader.peek());
            }
        } catch (DataLostException e) {
            throw lost(channelsByAttempt.get(e.attempt()).descriptor, e);
        }
        if (reader != null && reader.peek() == null) {
            closeReader();
        }
    }

    private void openReader() throws IOException {
        // The master gives a result a new exchange only when Flink has released all that was in the old one.
        Exchange exchange = channels.get(0).descriptor.exchange;
        Ledger ledger = new Ledger();
        for (BatchChannel channel : channels) {
            BatchDescriptor producer = channel.descriptor;
            for (int subpartition : channel.getConsumedSubpartitionIndexSet().values()) {
                ledger.expect(exchange.dataPartition(producer.map(), subpartition), producer.attempt, producer.map());
            }
        }
        ledger.beginGroup();
        for (BatchChannel channel : channels) {
            BatchDescriptor producer = channel.descriptor;
            ledger.expect(exchange.sharedPartition(producer.map()), producer.attempt, producer.map());
        }
        reader = new BatchReader(resources.transport, exchange.shuffle, patience, ledger, ProducerOrder::of);
        resources.directMemory.beginReading();
        started = true;
    }

    private void decode(Batch batch) throws IOException {
        int bytes = batch.description().rawBytes();
        MemorySegment segment = spare.getAndSet(null);
        if (segment == null) {
            segment = MemorySegmentFactory.allocateUnpooledSegment(BatchBuffer.BATCH_BYTES);
        }
        reader.read(segment.getArray());
        readyChannel = channelsByAttempt.get(batch.attempt());
        if (Exchange.isShared(batch.partition())) {
            decodeShared(ByteBuffer.wrap(segment.getArray(), 0, bytes));
            spare.set(segment);
        } else {
            ready.add(new NetworkBuffer(segment, spare::set, Buffer.DataType.DATA_BUFFER, bytes));
        }
    }

    /** The gate counts the two final events, and waits for one of each from every subpartition of the channel. */
    private void decodeShared(ByteBuffer frames) throws IOException {
        for (Buffer buffer : Frames.decode(frames)) {
            Buffer.DataType type = buffer.getDataType();
            boolean counted = type == Buffer.DataType.END_OF_DATA || type == Buffer.DataType.END_OF_PARTITION;
            int copies =
                    counted ? readyChannel.getConsumedSubpartitionIndexSet().size() : 1;
            ready.add(buffer);
            for (int copy = 1; copy < copies; copy++) {
                ready.add(buffer.retainBuffer());
            }
        }
    }

    private IOException lost(BatchDescriptor producer, DataLostException cause) {
        closeReader();
        try {
            producer.exchange.reports.report(resources.transport, patience, producer.attempt);
        } catch (IOException e) {
            cause.addSuppressed(e);
        }
        return new ResultLostException(producer.getResultPartitionID(), cause);
    }

    private synchronized void closeReader() {
        if (reader != null) {
            reader.close();
            reader = null;
            resources.directMemory.endReading();
        }
    }
}
