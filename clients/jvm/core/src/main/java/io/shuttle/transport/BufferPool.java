package io.shuttle.transport;

import io.shuttle.protocol.Push;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * Direct buffers of one size, each enough for a push or for the reply to a fetch. Writers and readers bound how many
 * they hold, and the pool bounds how many it keeps, so taking one never waits for another task.
 */
public final class BufferPool {
    private static final int MAX_IDLE = 64;

    // Guarded by this. A stack, since the buffer used last is the likeliest to be in the processor's cache.
    private final ArrayDeque<ByteBuffer> idle = new ArrayDeque<>();
    private int lent;

    public ByteBuffer take() {
        ByteBuffer buffer = takeIdle();
        return buffer == null ? ByteBuffer.allocateDirect(Push.BUFFER_BYTES) : buffer.clear();
    }

    private synchronized ByteBuffer takeIdle() {
        lent++;
        return idle.poll();
    }

    public synchronized void give(ByteBuffer buffer) {
        lent--;
        if (idle.size() < MAX_IDLE) {
            idle.push(buffer);
        }
    }

    /** The number of buffers that tasks hold. */
    public synchronized int lent() {
        return lent;
    }
}
