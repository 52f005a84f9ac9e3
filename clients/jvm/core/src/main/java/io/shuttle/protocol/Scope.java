package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Computes one shuffle's checksums. They start with the shuffle's identity, so no other shuffle's bytes pass. */
public final class Scope {
    static final int BYTES = 24;

    private static final int BATCH_IDENTITY_BYTES = 16 + Description.CHECKED_BYTES;

    private final long shuffle;
    private final ByteBuffer prefix = Bytes.allocate(BYTES + BATCH_IDENTITY_BYTES);
    private final CRC32C checksum = new CRC32C();

    public Scope(byte[] applicationId, long shuffle) {
        this.shuffle = shuffle;
        prefix.put(applicationId).putLong(shuffle);
    }

    long shuffle() {
        return shuffle;
    }

    int batchChecksum(long attempt, int map, int partition, Description description, ByteBuffer payload) {
        prefix.position(BYTES).putLong(attempt).putInt(map).putInt(partition);
        description.writeTo(prefix);
        return checksum(prefix.position(), payload);
    }

    /** Whether the buffer starts with this scope. */
    boolean starts(ByteBuffer bytes) {
        return Bytes.slice(bytes, 0, BYTES).equals(Bytes.slice(prefix, 0, BYTES));
    }

    int tableChecksum(ByteBuffer table) {
        return checksum(BYTES, table);
    }

    private int checksum(int prefixBytes, ByteBuffer rest) {
        int position = rest.position();
        checksum.reset();
        checksum.update(prefix.array(), 0, prefixBytes);
        checksum.update(rest);
        rest.position(position);
        return (int) checksum.getValue();
    }
}
