package io.shuttle.live;

import io.shuttle.transport.Patience;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the live streams of one task. Any thread may call it.
 *
 * <p>Each stream has a window of its own, so one that is not polled holds up no other. It buffers on the heap less than
 * its window and one message. Each worker's connection has a direct buffer of up to 128 KiB besides.
 */
public final class LiveReader implements AutoCloseable {
    /** More would only lengthen the queue that a checkpoint's barrier waits in. */
    private static final int MAX_WINDOW_BYTES = 512 << 10;

    private final int windowBytes;
    private final Patience patience;

    // Guarded by this.
    private final Map<List<?>, Follower> followers = new HashMap<>();
    private boolean closed;

    /** The budget is shared out evenly among so many streams. */
    public LiveReader(long budgetBytes, int streams, Duration timeout) {
        this.windowBytes = (int) Math.max(1, Math.min(MAX_WINDOW_BYTES, budgetBytes / Math.max(1, streams)));
        this.patience = LiveOutput.patience(timeout);
    }

    /**
     * The listener runs when the stream was empty and now has a message, and when it ends or fails. That may be before
     * this returns.
     */
    public synchronized LiveStream open(LiveOutput output, int partition, Runnable listener) {
        if (closed) {
            throw new IllegalStateException("The reader is closed");
        }
        return followers
                .computeIfAbsent(List.of(output.worker, output.token), key -> Follower.start(output, patience))
                .follow(output, partition, windowBytes, listener);
    }

    /** The worker throws away what is unread, and whatever is written to these streams from now on. */
    @Override
    public synchronized void close() {
        closed = true;
        followers.values().forEach(Follower::close);
    }
}
