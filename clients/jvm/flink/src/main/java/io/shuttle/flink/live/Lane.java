package io.shuttle.flink.live;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.core.memory.MemorySegment;

/**
 * A part of a network buffer, in which one subpartition's records gather.
 *
 * <p>The task's thread adds to it with no lock. Taking and rewinding need the partition's lock, since Flink's flusher
 * thread takes too.
 */
final class Lane {
    private final MemorySegment segment;
    private final int start;
    private final int end;
    private final AtomicInteger added;
    private int taken;

    Lane(MemorySegment segment, int start, int bytes) {
        this.segment = segment;
        this.start = start;
        this.end = start + bytes;
        this.added = new AtomicInteger(start);
        this.taken = start;
    }

    /** Moves as much of the record as fits, and returns whether there is room left. */
    boolean add(ByteBuffer record) {
        int offset = added.getPlain();
        int bytes = Math.min(record.remaining(), end - offset);
        segment.put(offset, record, bytes);
        added.setRelease(offset + bytes);
        return offset + bytes < end;
    }

    /** What has been added since the last call, or null. It is good until the lock is given up. */
    ByteBuffer take() {
        int first = taken;
        taken = added.getAcquire();
        return taken == first ? null : segment.wrap(first, taken - first);
    }

    /** For the task's thread, when all has been taken. */
    void rewind() {
        added.set(start);
        taken = start;
    }
}
