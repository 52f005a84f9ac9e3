package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Description;
import io.shuttle.protocol.Limits;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.util.List;

/**
 * Reads the expected streams as groups of whole records. A group is one batch, or a chain of CONTINUED batches with
 * the one that ends it.
 */
public final class RecordReader implements AutoCloseable {
    // A larger array is for one group only, so that one huge record does not hold its memory to the end of the task.
    private static final int MAX_REUSED_BYTES = 4 << 20;

    private final Shuffle shuffle;
    private final List<Batch> batches;
    private final Fetcher fetcher;
    private final Runnable afterClose;
    private final long totalRecords;

    private int nextBatch;
    private long deliveredRecords;
    private boolean closed;

    private byte[] bytes = new byte[0];
    private int length;
    private Batch lastBatch;

    /**
     * Proves that all the ledger's streams are there, before any record is read.
     *
     * @throws DataLostException if they are not
     */
    public RecordReader(Transport transport, Shuffle shuffle, Patience patience, Ledger ledger, ReadListener listener)
            throws IOException {
        this(shuffle, new Locator(transport, shuffle, patience, ledger), listener);
    }

    private RecordReader(Shuffle shuffle, Locator locator, ReadListener listener) throws IOException {
        this(shuffle, locator.locate(listener), new Fetcher(locator, listener), locator::close);
    }

    /** Takes over a fetcher that has nothing to fetch yet. */
    RecordReader(Shuffle shuffle, List<Batch> batches, Fetcher fetcher, Runnable afterClose) {
        for (Batch batch : batches) {
            if (batch.run().isSorted()) {
                throw new IllegalStateException("The records of " + shuffle + " have keys: use a KeyedReader");
            }
        }
        this.shuffle = shuffle;
        this.batches = batches;
        this.fetcher = fetcher;
        this.afterClose = afterClose;
        this.totalRecords = Batch.records(batches);
        fetcher.add(batches);
    }

    /** Whether there is another group. It does no I/O, and leaves the current group as it is. */
    public boolean hasNext() {
        return deliveredRecords < totalRecords;
    }

    /** Overwrites {@link #bytes} with the next group, and returns the number of its records, which is never 0. */
    public synchronized int next() throws IOException {
        if (closed) {
            throw new ShuttleException("The reader of " + shuffle + " is closed");
        }
        int records = 0;
        while (records == 0) {
            records = readGroup();
        }
        deliveredRecords += records;
        if (!hasNext()) {
            // What is left are empty LAST batches, which the listener should hear of too.
            while (nextBatch < batches.size()) {
                fetcher.next();
                nextBatch++;
            }
            close();
        }
        return records;
    }

    /** The current group starts at index 0. It stays good after the reader is closed. */
    public byte[] bytes() {
        return bytes;
    }

    public int length() {
        return length;
    }

    /** The batch that ends the current group. */
    Batch lastBatch() {
        return lastBatch;
    }

    private int readGroup() throws IOException {
        int groupBytes = nextGroupBytes();
        if (groupBytes > bytes.length || bytes.length > MAX_REUSED_BYTES) {
            bytes = new byte[groupBytes > MAX_REUSED_BYTES / 2 ? groupBytes : 2 * groupBytes];
        }
        length = 0;
        int records = 0;
        Description description;
        do {
            lastBatch = batches.get(nextBatch++);
            description = lastBatch.description();
            decode(lastBatch);
            records = Math.addExact(records, description.records());
        } while (description.isContinued());
        return records;
    }

    private int nextGroupBytes() throws ShuttleException {
        long groupBytes = 0;
        int index = nextBatch;
        Description description;
        do {
            description = batches.get(index++).description();
            groupBytes += description.rawBytes();
        } while (description.isContinued());
        if (groupBytes > Limits.RECORD_BYTES) {
            throw new ShuttleException("A record of " + groupBytes + " bytes in " + shuffle + " is too large to read");
        }
        return (int) groupBytes;
    }

    private void decode(Batch batch) throws IOException {
        fetcher.decodeNext(batch, bytes, length);
        length += batch.description().rawBytes();
    }

    /** Waits for a {@link #next} on another thread, so that the fetcher's buffer is never given away while in use. */
    @Override
    public synchronized void close() {
        closed = true;
        fetcher.close();
        afterClose.run();
    }
}
