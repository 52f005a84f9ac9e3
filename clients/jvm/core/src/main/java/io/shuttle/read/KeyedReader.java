package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.MemoryGrant;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.KeyedRecord;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Run;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/** Reads the expected streams of a keyed shuffle, once: either {@link #merged} or {@link #unordered}. */
public final class KeyedReader implements AutoCloseable {
    private final Shuffle shuffle;
    private final List<Batch> rawBatches = new ArrayList<>();
    private final List<SortedRun> runs;
    private final long records;
    private final RecordReader rawGroups;
    private final Locator locator;
    private final ChunkFeed feed;

    private long sortedAgainBytes;

    // Guarded by this.
    private MemoryGrant grant;
    private long grantedBytes;

    /**
     * Proves that all the ledger's streams are there, before any record is read.
     *
     * @throws DataLostException if they are not
     */
    public KeyedReader(Transport transport, Shuffle shuffle, Patience patience, Ledger ledger, ReadListener listener)
            throws IOException {
        this.locator = new Locator(transport, shuffle, patience, ledger);
        List<Batch> batches = locator.locate(listener);
        List<Batch> sortedBatches = new ArrayList<>();
        batches.forEach(batch -> (batch.run().isSorted() ? sortedBatches : rawBatches).add(batch));
        // These batches are never fetched as such, and the listener counts streams by their last one.
        sortedBatches.forEach(batch -> listener.pieceRead(0, batch.description().isLast()));

        this.shuffle = shuffle;
        this.runs = byRun(sortedBatches);
        this.records = Batch.records(batches);
        this.rawGroups = new RecordReader(shuffle, rawBatches, new Fetcher(locator, listener), () -> {});
        this.feed = new ChunkFeed(new Fetcher(locator, listener));
    }

    private static List<SortedRun> byRun(List<Batch> batches) {
        Map<Run, List<Batch>> groups = new LinkedHashMap<>();
        for (Batch batch : batches) {
            if (batch.description().records() > 0) {
                groups.computeIfAbsent(batch.run(), run -> new ArrayList<>()).add(batch);
            }
        }
        List<SortedRun> sortedRuns = new ArrayList<>();
        groups.values().forEach(group -> sortedRuns.add(new SortedRun(group)));
        return sortedRuns;
    }

    /** How many records the cursor will give. A caller that has taken that many has had every check made. */
    public long records() {
        return records;
    }

    /** The size, before compression, of the records that workers have sorted. */
    public long sortedBytes() {
        return runs.stream().mapToLong(run -> run.rawBytes).sum();
    }

    /** The size, before compression, of all other records. */
    public long rawBytes() {
        return Batch.rawBytes(rawBatches);
    }

    /** How many of the sorted bytes {@link #merged} gave to the sorter, for lack of memory to merge them. */
    public long sortedAgainBytes() {
        return sortedAgainBytes;
    }

    /** The records in no useful order. It holds three chunks at most, and needs no grant. */
    public Cursor unordered() {
        return rawAndThen(runs);
    }

    /** The records in the order of their keys. All that the sorter must sort is read before this returns. */
    public Cursor merged(MemoryGrant memory, RecordSorter sorter) throws IOException {
        MergeBudget budget = reserve(memory);
        Cursor unsorted = rawAndThen(budget.leftOut);
        for (KeyedRecord record = unsorted.next(); record != null; record = unsorted.next()) {
            sorter.add(record);
        }
        sortedAgainBytes =
                budget.leftOut.stream().mapToLong(run -> run.rawBytes).sum();

        List<Cursor> cursors = new ArrayList<>();
        for (SortedRun run : budget.merged) {
            cursors.add(new RunCursor(shuffle, run, new ChunkQueue(run, feed, budget.chunksAhead)));
        }
        cursors.addAll(sorter.sorted());
        return Merge.of(cursors);
    }

    /** Comes before the sorter's work, which can spill and would otherwise take all there is. */
    private MergeBudget reserve(MemoryGrant memory) {
        MergeBudget budget = new MergeBudget(runs, memory);
        synchronized (this) {
            grant = memory;
            grantedBytes = budget.grantedBytes;
        }
        return budget;
    }

    /** All chunks are asked for at once. They are used in the order in which they arrive, so none has to wait. */
    private Cursor rawAndThen(List<SortedRun> sortedRuns) {
        Queue<SortedRun> waiting = new ArrayDeque<>(sortedRuns);
        Queue<ChunkQueue> queues = new ArrayDeque<>();
        sortedRuns.forEach(run -> queues.add(new ChunkQueue(run, feed, Limits.RUN_CHUNKS)));
        return new Cursor() {
            private Cursor current = new RawCursor(shuffle, rawGroups);

            @Override
            public KeyedRecord next() throws IOException {
                KeyedRecord record = current.next();
                while (record == null && !waiting.isEmpty()) {
                    current = new RunCursor(shuffle, waiting.remove(), queues.remove());
                    record = current.next();
                }
                return record;
            }
        };
    }

    /** The record last returned stays good. */
    @Override
    public synchronized void close() {
        rawGroups.close();
        feed.close();
        locator.close();
        if (grantedBytes > 0) {
            grant.release(grantedBytes);
            grantedBytes = 0;
        }
    }
}
