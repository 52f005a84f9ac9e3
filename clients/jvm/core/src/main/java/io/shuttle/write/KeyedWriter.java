package io.shuttle.write;

import io.shuttle.ShuttleException;
import io.shuttle.protocol.KeyedRecord;
import io.shuttle.protocol.Limits;
import java.io.IOException;

/**
 * Writes keyed records. For each one, call {@link #begin}, copy the value into {@link #buffer}, and call {@link #end}.
 */
public final class KeyedWriter {
    private final RecordWriter writer;

    private int partition;
    // The record being written, if it is too large for the partition's buffer.
    private byte[] large;

    /** Nothing else may add records to the writer, which stays the caller's to finish and close. */
    public KeyedWriter(RecordWriter writer) {
        this.writer = writer;
        writer.markKeyed();
    }

    /** Returns the offset in {@link #buffer} at which the value goes. The caller may reuse {@code key} at once. */
    public int begin(int recordPartition, byte[] key, int keyBytes, int valueBytes) throws IOException {
        partition = recordPartition;
        long size = KeyedRecord.size(keyBytes, valueBytes);
        int offset = 0;
        if (size <= RecordWriter.BATCH_BYTES) {
            offset = writer.reserveRecord(partition, (int) size);
        } else if (size <= Limits.RECORD_BYTES) {
            large = new byte[(int) size];
        } else {
            throw new ShuttleException("A record of " + size + " bytes, with its key, is too large to write");
        }
        return KeyedRecord.writeUpToValue(buffer(), offset, key, keyBytes, valueBytes);
    }

    public byte[] buffer() {
        return large == null ? writer.buffer(partition) : large;
    }

    public void end() throws IOException {
        if (large != null) {
            writer.writeAlone(partition, large);
            large = null;
        }
    }
}
