package io.shuttle.flink;

import io.shuttle.ShuttleException;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.FreeingBufferRecycler;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;

/**
 * Makes Flink's buffers of stored bytes. Shuttle stores only two kinds, and works out an event's type of buffer again
 * from the event, since Flink's numbers for those types differ between its versions.
 */
public final class Buffers {
    /** Any stretch of serialized records. */
    public static final byte RECORDS = 0;

    /** One serialized event. */
    public static final byte EVENT = 1;

    private Buffers() {}

    /** Takes over the array. */
    public static Buffer of(byte kind, byte[] bytes, int length) throws IOException {
        return new NetworkBuffer(
                MemorySegmentFactory.wrap(bytes), FreeingBufferRecycler.INSTANCE, typeOf(kind, bytes, length), length);
    }

    private static Buffer.DataType typeOf(byte kind, byte[] bytes, int length) throws IOException {
        if (kind == RECORDS) {
            return Buffer.DataType.DATA_BUFFER;
        }
        if (kind != EVENT) {
            throw new ShuttleException("A producer has written something of the unknown kind " + kind);
        }
        try {
            ByteBuffer serialized = ByteBuffer.wrap(bytes, 0, length);
            AbstractEvent event = EventSerializer.fromSerializedEvent(serialized, Buffer.class.getClassLoader());
            return Buffer.DataType.getDataType(event, false);
        } catch (RuntimeException e) {
            throw new ShuttleException("A producer has written a malformed event", e);
        }
    }
}
