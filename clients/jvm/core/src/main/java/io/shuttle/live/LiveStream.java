package io.shuttle.live;

import io.shuttle.protocol.Payloads;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Tail;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** The messages of one partition of one output, in order. Any thread may call it. */
public final class LiveStream implements AutoCloseable {
    final int handle;
    final Runnable listener;

    private final Follower follower;
    private final LiveOutput output;
    private final Scope scope;
    private final int partition;
    private final int windowBytes;

    // This belongs to the follower's thread.
    private int nextSequence;

    // Guarded by the follower.
    private final ArrayDeque<byte[]> messages = new ArrayDeque<>(2);
    private int untoldCreditBytes;
    private int untoldFlags = Tail.FOLLOW;
    private boolean hasLast;
    private boolean closed;

    LiveStream(Follower follower, int handle, LiveOutput output, int partition, int windowBytes, Runnable listener) {
        this.follower = follower;
        this.handle = handle;
        this.output = output;
        this.scope = output.scope();
        this.partition = partition;
        this.windowBytes = windowBytes;
        this.untoldCreditBytes = windowBytes;
        this.listener = listener;
    }

    /** The next message, which is the caller's to keep, or null if there is none now. */
    public byte[] poll() throws IOException {
        synchronized (follower) {
            if (!hasLast) {
                follower.checkHealth();
            }
            byte[] message = messages.poll();
            if (message != null && !hasLast) {
                untoldCreditBytes += message.length + Tail.BATCH_COST;
                if (2L * untoldCreditBytes >= windowBytes) {
                    follower.tell(this);
                }
            }
            return message;
        }
    }

    /** How many messages can be polled now. */
    public int backlog() {
        synchronized (follower) {
            return messages.size();
        }
    }

    /** Whether the writer has finished, and all its messages have been polled. */
    public boolean isEnded() {
        synchronized (follower) {
            return hasLast && messages.isEmpty();
        }
    }

    /** See {@link LiveWriter#acknowledged}. */
    public void acknowledge() {
        raise(Tail.ACKNOWLEDGE);
    }

    /** The rest of the stream is thrown away. */
    @Override
    public void close() {
        synchronized (follower) {
            raise(Tail.LEAVE);
            closed = true;
            messages.clear();
        }
    }

    private void raise(int flag) {
        synchronized (follower) {
            if (!closed) {
                untoldFlags |= flag;
                follower.tell(this);
            }
        }
    }

    /** Call it with the follower's lock. */
    void putOrder(ByteBuffer meta) {
        Tail.putOrder(meta, output.shuffle, output.attempt, partition, handle, untoldCreditBytes, untoldFlags);
        untoldCreditBytes = 0;
        untoldFlags = 0;
    }

    /** Returns whether the listener must hear of it. */
    boolean accept(Tail.Entry entry, ByteBuffer payload) throws ProtocolException {
        if (entry.description.sequence() != nextSequence++) {
            throw new ProtocolException("a batch of " + output + " is missing or repeated");
        }
        if (!entry.matches(scope, output.attempt, partition, payload)) {
            throw new ProtocolException("a batch of " + output + " is damaged");
        }
        byte[] message = new byte[entry.description.rawBytes()];
        Payloads.decode(payload, message.length, message, 0);
        synchronized (follower) {
            if (closed) {
                return false;
            }
            hasLast = entry.description.isLast();
            if (entry.description.records() > 0) {
                messages.add(message);
            }
            return hasLast || messages.size() == 1;
        }
    }
}
