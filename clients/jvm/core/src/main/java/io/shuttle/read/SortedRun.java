package io.shuttle.read;

import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Chunk;
import io.shuttle.protocol.Run;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** What one reader wants of a sorted run: the batches that it accepted there, and the chunks that may hold them. */
final class SortedRun {
    // A cursor's objects, and its two counters for each batch in the table.
    private static final int CURSOR_BYTES = 512;
    private static final int TALLY_BYTES = 2 * Integer.BYTES;

    final Run run;
    final List<Batch> batches;
    final List<Chunk> chunks = new ArrayList<>();
    final int largestChunkBytes;
    final long records;
    final long rawBytes;

    /** The batches are all in one run, and there is at least one. */
    SortedRun(List<Batch> batches) {
        this.run = batches.get(0).run();
        this.batches = batches;
        this.records = Batch.records(batches);
        this.rawBytes = Batch.rawBytes(batches);

        BitSet accepted = new BitSet();
        batches.forEach(batch -> accepted.set(batch.index()));
        int largest = 0;
        for (Chunk chunk : run.chunks()) {
            int first = accepted.nextSetBit(chunk.lowestBatch());
            if (first >= 0 && first <= chunk.highestBatch()) {
                chunks.add(chunk);
                largest = Math.max(largest, chunk.rawBytes());
            }
        }
        this.largestChunkBytes = largest;
    }

    /** The most that a cursor holds when it asks for this many chunks ahead. */
    long memoryBytes(int chunksAhead) {
        long arrays = Math.min(chunks.size(), chunksAhead + RunCursor.CHUNKS_HELD);
        return CURSOR_BYTES + (long) TALLY_BYTES * run.batches() + arrays * largestChunkBytes;
    }
}
