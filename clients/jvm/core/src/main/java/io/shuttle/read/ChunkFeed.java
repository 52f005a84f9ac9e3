package io.shuttle.read;

import io.shuttle.ShuttleException;
import io.shuttle.protocol.Chunk;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;

/**
 * Lets the queues of many runs share one fetcher. Chunks arrive in the order in which they were asked for, so a queue
 * that waits for its own also fills the others. No queue gets more than it asked for, which is what bounds memory.
 */
final class ChunkFeed implements AutoCloseable {
    // Guarded by this, so that another thread can close the feed and never give away a buffer in use.
    private final Fetcher fetcher;
    private final ArrayDeque<ChunkQueue> owners = new ArrayDeque<>();
    private boolean closed;

    /** Takes over a fetcher that has nothing to fetch yet. */
    ChunkFeed(Fetcher fetcher) {
        this.fetcher = fetcher;
    }

    synchronized void add(ChunkQueue owner, List<Chunk> chunks) {
        fetcher.add(chunks);
        chunks.forEach(chunk -> owners.add(owner));
    }

    /** Puts what was added on the wire, without waiting for it. */
    synchronized void prefetch() throws IOException {
        requireOpen();
        fetcher.prefetch();
    }

    synchronized void deliverNext() throws IOException {
        requireOpen();
        owners.remove().accept(fetcher.next());
    }

    private void requireOpen() throws ShuttleException {
        if (closed) {
            throw new ShuttleException("The reader is closed");
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        owners.clear();
        fetcher.close();
    }
}
