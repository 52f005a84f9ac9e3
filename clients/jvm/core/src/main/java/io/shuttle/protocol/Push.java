package io.shuttle.protocol;

import java.nio.ByteBuffer;

/** Builds a Push or an Append request in one buffer: room for the largest meta, then the payloads. */
public final class Push {
    /** The smallest buffer in which any one batch fits. */
    public static final int BUFFER_BYTES = bufferBytes(Limits.BATCH_RAW_BYTES);

    private final Scope scope;
    private final long attempt;
    private final int map;
    private final ByteBuffer buffer;
    private final ByteBuffer meta;
    private final ByteBuffer data;

    private int batches;
    private int dataBytes;
    private long records;

    public Push(ByteBuffer buffer, Scope scope, long attempt, int map) {
        this.scope = scope;
        this.attempt = attempt;
        this.map = map;
        this.buffer = buffer;
        this.meta = Bytes.slice(buffer, 0, Limits.META_BYTES);
        this.data = Bytes.slice(buffer, Limits.META_BYTES, buffer.capacity() - Limits.META_BYTES);
        meta.putLong(scope.shuffle()).putLong(attempt).putInt(map);
    }

    /** The smallest buffer in which a batch of this size fits. */
    public static int bufferBytes(int rawBytes) {
        return Limits.META_BYTES + Payloads.maxStoredBytes(rawBytes);
    }

    public boolean hasRoomFor(int rawBytes) {
        return batches < Limits.PUSH_BATCHES && Payloads.maxStoredBytes(rawBytes) <= data.capacity() - dataBytes;
    }

    /** Where the next batch's payload goes. Write it at the position, then call {@link #add}. */
    public ByteBuffer nextPayload() {
        return data.clear().position(dataBytes);
    }

    public void add(int partition, Description description) {
        data.limit(dataBytes + description.storedBytes()).position(dataBytes);
        meta.putInt(partition);
        description.writeTo(meta);
        meta.putInt(scope.batchChecksum(attempt, map, partition, description, data));
        batches++;
        dataBytes += description.storedBytes();
        records += description.records();
    }

    /** A fresh view each time, so that a retry sends the same bytes. */
    public ByteBuffer meta() {
        return Bytes.slice(meta, 0, meta.position());
    }

    /** A fresh view each time, like {@link #meta}. */
    public ByteBuffer data() {
        return Bytes.slice(data, 0, dataBytes);
    }

    public int dataBytes() {
        return dataBytes;
    }

    public long records() {
        return records;
    }

    public ByteBuffer buffer() {
        return buffer;
    }
}
