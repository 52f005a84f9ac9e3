package io.shuttle.read;

import io.shuttle.protocol.Payloads;
import io.shuttle.protocol.ProtocolException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** The raw bytes of one run's wanted chunks, in order, on their way from the feed to the run's cursor. */
final class ChunkQueue implements ChunkSource {
    private final SortedRun run;
    private final ChunkFeed feed;
    private final int chunksAhead;
    private final ArrayDeque<byte[]> arrived = new ArrayDeque<>(1);
    private final ArrayDeque<byte[]> spare = new ArrayDeque<>(1);

    private int requested;
    private int taken;
    private boolean dropped;
    // Kept for this run's cursor, since a chunk may arrive while another run's cursor is waiting.
    private ProtocolException failure;

    /** Adds the first chunks to the feed. */
    ChunkQueue(SortedRun run, ChunkFeed feed, int chunksAhead) {
        this.run = run;
        this.feed = feed;
        this.chunksAhead = chunksAhead;
        request();
    }

    @Override
    public byte[] take() throws IOException {
        while (arrived.isEmpty() && failure == null) {
            feed.deliverNext();
        }
        if (failure != null) {
            throw failure;
        }
        taken++;
        // Waiting until half are used up makes for fewer and larger fetches.
        if (requested < run.chunks.size() && requested - taken <= chunksAhead / 2) {
            request();
            feed.prefetch();
        }
        return arrived.remove();
    }

    @Override
    public void recycle(byte[] array) {
        spare.push(array);
    }

    /** Frees the arrays, and ignores the chunks that are still on their way. */
    @Override
    public void drop() {
        dropped = true;
        arrived.clear();
        spare.clear();
    }

    void accept(ByteBuffer payload) {
        if (dropped || failure != null) {
            return;
        }
        byte[] array = spare.isEmpty() ? new byte[run.largestChunkBytes] : spare.pop();
        try {
            Payloads.decode(payload, run.chunks.get(taken + arrived.size()).rawBytes(), array, 0);
            arrived.add(array);
        } catch (ProtocolException e) {
            failure = e;
        }
    }

    private void request() {
        int end = Math.min(run.chunks.size(), taken + chunksAhead);
        feed.add(this, run.chunks.subList(requested, end));
        requested = end;
    }
}
