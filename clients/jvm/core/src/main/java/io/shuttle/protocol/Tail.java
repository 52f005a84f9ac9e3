package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The orders in a Tail request, and the entries in its reply. */
public final class Tail {
    public static final int FOLLOW = 1;
    public static final int ACKNOWLEDGE = 2;
    public static final int LEAVE = 4;

    public static final int ORDER_BYTES = 32;
    public static final int MAX_ORDERS = Limits.META_BYTES / ORDER_BYTES;

    /** What a batch takes of its stream's credit, beyond its stored bytes. */
    public static final int BATCH_COST = 128;

    private static final int ENTRY_BYTES = Integer.BYTES + Description.CHECKED_BYTES + Integer.BYTES;

    private Tail() {}

    /** A batch of the stream that has this handle. */
    public static final class Entry {
        public final int handle;
        public final Description description;
        private final int checksum;

        private Entry(ByteBuffer meta) throws ProtocolException {
            handle = meta.getInt();
            description = Description.readFrom(meta);
            checksum = meta.getInt();
        }

        public boolean matches(Scope scope, long attempt, int partition, ByteBuffer payload) {
            return scope.batchChecksum(attempt, 0, partition, description, payload) == checksum;
        }
    }

    public static void putOrder(
            ByteBuffer meta, long shuffle, long attempt, int partition, int handle, int creditBytes, int flags) {
        meta.putLong(shuffle).putLong(attempt).putInt(partition);
        meta.putInt(handle).putInt(creditBytes).putInt(flags);
    }

    static List<Entry> entries(ByteBuffer meta, int dataBytes) throws ProtocolException {
        List<Entry> entries = new ArrayList<>();
        long storedBytes = 0;
        while (meta.hasRemaining()) {
            Bytes.require(meta, ENTRY_BYTES, "an entry of a reply to Tail");
            Entry entry = new Entry(meta);
            storedBytes += entry.description.storedBytes();
            entries.add(entry);
        }
        if (storedBytes != dataBytes) {
            throw new ProtocolException("a reply to Tail describes " + storedBytes + " bytes, and has " + dataBytes);
        }
        return entries;
    }
}
