package io.shuttle.write;

import io.shuttle.MemoryGrant;
import io.shuttle.protocol.Description;
import io.shuttle.protocol.KeyedRecord;
import io.shuttle.protocol.Limits;
import java.io.IOException;
import java.util.Arrays;

/**
 * Gathers one attempt's records by partition, and cuts them into batches.
 *
 * <p>A partition's buffer holds whole records, and after them the bytes of those not yet ended. Batches are cut where
 * the whole records stop. Only when there are none, or memory must be freed, is a batch cut elsewhere and flagged
 * CONTINUED. A reader joins such batches again, so what it decodes always starts and stops at an {@link #endRecords}.
 */
public final class RecordWriter implements AutoCloseable {
    /** The raw size at which a batch is full. It is LZ4's window: larger batches would compress little better. */
    public static final int BATCH_BYTES = 64 << 10;

    private static final int FIRST_BUFFER_BYTES = 512;
    private static final byte[] NO_BUFFER = new byte[0];

    private final BatchWriter batches;
    private final BufferBudget budget;

    // By partition. Plain arrays, since an object for each partition would cost every record a cache miss more.
    private final byte[][] buffers;
    private final int[] usedBytes;
    private final int[] wholeBytes;
    private final int[] wholeRecords;

    private boolean keyed;
    private long recordsWritten;

    /** Takes over the batch writer, and closes it with itself. */
    public RecordWriter(BatchWriter batches, MemoryGrant grant) {
        this.batches = batches;
        this.budget = new BufferBudget(grant);
        this.buffers = new byte[batches.partitions()][];
        this.usedBytes = new int[buffers.length];
        this.wholeBytes = new int[buffers.length];
        this.wholeRecords = new int[buffers.length];
        Arrays.fill(buffers, NO_BUFFER);
    }

    /**
     * Adds one whole record of at most {@link #BATCH_BYTES}, for a caller that copies it in itself.
     *
     * @return the offset in {@link #buffer} to copy it to, before any other call
     */
    public int reserveRecord(int partition, int bytes) throws IOException {
        if (bytes > buffers[partition].length - usedBytes[partition]) {
            makeRoom(partition, bytes);
        }
        int offset = usedBytes[partition];
        usedBytes[partition] = offset + bytes;
        endRecords(partition, 1);
        return offset;
    }

    public byte[] buffer(int partition) {
        return buffers[partition];
    }

    /** Adds bytes, of any length, to the records that the next {@link #endRecords} ends. */
    public void append(int partition, byte[] source, int offset, int length) throws IOException {
        for (int done = 0; done < length; ) {
            int count = Math.min(length - done, BATCH_BYTES);
            if (count > buffers[partition].length - usedBytes[partition]) {
                makeRoom(partition, count);
            }
            System.arraycopy(source, offset + done, buffers[partition], usedBytes[partition], count);
            usedBytes[partition] += count;
            done += count;
        }
    }

    /** Says that the bytes appended since the last call are this many whole records. */
    public void endRecords(int partition, int records) {
        wholeBytes[partition] = usedBytes[partition];
        wholeRecords[partition] += records;
        recordsWritten += records;
    }

    /** Ends the batch after the last whole record, so that a reader gets later records apart from these. */
    public void cut(int partition) throws IOException {
        if (wholeRecords[partition] == 0) {
            return;
        }
        byte[] buffer = buffers[partition];
        int whole = wholeBytes[partition];
        writeWhole(partition, buffer, whole, wholeRecords[partition], 0);
        usedBytes[partition] -= whole;
        System.arraycopy(buffer, whole, buffer, 0, usedBytes[partition]);
        wholeBytes[partition] = 0;
        wholeRecords[partition] = 0;
    }

    /** Says that every record will be a keyed one, added by {@link #reserveRecord} or {@link #writeAlone}. */
    void markKeyed() {
        keyed = true;
    }

    /** Gives one record a batch to itself, or as many as it takes. */
    void writeAlone(int partition, byte[] record) throws IOException {
        recordsWritten++;
        cut(partition);
        if (record.length <= Limits.BATCH_RAW_BYTES) {
            writeWhole(partition, record, record.length, 1, 0);
            return;
        }
        byte[] part = new byte[BATCH_BYTES];
        for (int done = 0; done < record.length; ) {
            int count = Math.min(part.length, record.length - done);
            System.arraycopy(record, done, part, 0, count);
            done += count;
            boolean ends = done == record.length;
            batches.write(partition, part, count, ends ? 1 : 0, ends ? 0 : Description.CONTINUED, 0);
        }
    }

    private void writeWhole(int partition, byte[] raw, int rawBytes, int records, int flags) throws IOException {
        int digest = keyed ? KeyedRecord.digest(raw, rawBytes, records) : 0;
        batches.write(partition, raw, rawBytes, records, keyed ? flags | Description.KEYED : flags, digest);
    }

    /** Pushes all that is buffered, and returns the number of bytes that it gave back to the engine. */
    public long releaseMemory() throws IOException {
        emptyAllBuffers();
        return budget.release();
    }

    /**
     * Ends every stream, and waits until all of them are acknowledged.
     *
     * @return the stored bytes of each partition's stream, which are 0 only where there is no stream
     */
    public long[] finish() throws IOException {
        long[] streamBytes = new long[buffers.length];
        forEachPartition(partition -> {
            endStream(partition);
            streamBytes[partition] = batches.streamBytes(partition);
        });
        long acknowledged = batches.finish();
        if (acknowledged != recordsWritten) {
            throw new IllegalStateException(
                    recordsWritten + " records were written, but " + acknowledged + " acknowledged");
        }
        return streamBytes;
    }

    private void endStream(int partition) throws IOException {
        if (usedBytes[partition] != wholeBytes[partition]) {
            throw new IllegalStateException("Partition " + partition + " ends inside a record");
        }
        if (wholeRecords[partition] > 0 || batches.hasStream(partition)) {
            writeWhole(partition, buffers[partition], wholeBytes[partition], wholeRecords[partition], Description.LAST);
        }
    }

    private void makeRoom(int partition, int bytes) throws IOException {
        if (bytes > BATCH_BYTES) {
            throw new IllegalArgumentException("A record of " + bytes + " bytes must be appended, not reserved");
        }
        if (usedBytes[partition] + bytes > BATCH_BYTES) {
            cut(partition);
        }
        if (usedBytes[partition] + bytes > BATCH_BYTES) {
            cutInsideRecord(partition);
        }
        // Twice at most: one buffer always fits an empty budget.
        while (usedBytes[partition] + bytes > buffers[partition].length && !tryGrow(partition, bytes)) {
            emptyAllBuffers();
        }
    }

    private boolean tryGrow(int partition, int bytes) {
        int capacity = Math.max(FIRST_BUFFER_BYTES, buffers[partition].length);
        while (capacity < usedBytes[partition] + bytes) {
            capacity *= 2;
        }
        if (!budget.tryUse(capacity - buffers[partition].length)) {
            return false;
        }
        buffers[partition] = Arrays.copyOf(buffers[partition], capacity);
        return true;
    }

    /** For a buffer with no whole record in it. */
    private void cutInsideRecord(int partition) throws IOException {
        if (usedBytes[partition] > 0) {
            batches.write(partition, buffers[partition], usedBytes[partition], 0, Description.CONTINUED, 0);
            usedBytes[partition] = 0;
        }
    }

    private void emptyAllBuffers() throws IOException {
        forEachPartition(partition -> {
            cut(partition);
            cutInsideRecord(partition);
            buffers[partition] = NO_BUFFER;
        });
        budget.clear();
    }

    /** Goes home by home, which fills each push before the next is opened. */
    private void forEachPartition(PartitionAction action) throws IOException {
        for (int home = 0; home < batches.homes(); home++) {
            for (int partition = home; partition < buffers.length; partition += batches.homes()) {
                action.run(partition);
            }
        }
    }

    /** Frees everything. Without {@link #finish} before it, the attempt is abandoned. */
    @Override
    public void close() {
        Arrays.fill(buffers, NO_BUFFER);
        budget.release();
        batches.close();
    }

    private interface PartitionAction {
        void run(int partition) throws IOException;
    }
}
