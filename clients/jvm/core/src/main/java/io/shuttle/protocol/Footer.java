package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The end of a spill file: a trailer, and before it a directory with one entry for each run. */
public final class Footer {
    public static final int TRAILER_BYTES = 60;
    public static final int ENTRY_BYTES = 36;

    private static final int FORMAT = 1;
    private static final ByteBuffer MAGIC = StandardCharsets.US_ASCII.encode("SHTLSPIL");
    private static final int TRAILER_CHECKED_BYTES = 48;
    private static final int ENTRY_CHECKED_BYTES = 32;

    private final long segment;
    private final long directoryOffset;
    private final int runs;

    /** Decodes the last {@link #TRAILER_BYTES} of a file, which must be of this shuffle and segment. */
    public Footer(ByteBuffer trailer, long fileBytes, Scope scope, long segment) throws ProtocolException {
        requireSound(trailer);
        if (!scope.starts(trailer) || trailer.getLong(Scope.BYTES) != segment) {
            throw new ProtocolException("a spill file is not the one that its name says");
        }
        this.segment = segment;
        this.directoryOffset = trailer.getLong(32);
        this.runs = trailer.getInt(40);
        if (runs < 0 || directoryOffset < 0 || entryOffset(runs) != fileBytes - TRAILER_BYTES) {
            throw new ProtocolException("a spill file's directory does not end at its trailer");
        }
    }

    private static void requireSound(ByteBuffer trailer) throws ProtocolException {
        Bytes.require(trailer, TRAILER_BYTES, "a spill file's trailer");
        if (!Bytes.slice(trailer, 52, MAGIC.remaining()).equals(MAGIC) || trailer.getInt(44) != FORMAT) {
            throw new ProtocolException("a file is not a spill file of format " + FORMAT);
        }
        if (trailer.getInt(TRAILER_CHECKED_BYTES) != Bytes.checksum(Bytes.slice(trailer, 0, TRAILER_CHECKED_BYTES))) {
            throw new ProtocolException("a spill file's trailer is damaged");
        }
    }

    public int runs() {
        return runs;
    }

    /** Where in the file a run's entry is. */
    public long entryOffset(int run) {
        return directoryOffset + (long) run * ENTRY_BYTES;
    }

    /** Decodes the {@link #ENTRY_BYTES} at {@link #entryOffset}. */
    public Entry entry(int run, ByteBuffer bytes) throws ProtocolException {
        Bytes.require(bytes, ENTRY_BYTES, "a directory entry");
        if (bytes.getInt(ENTRY_CHECKED_BYTES) != entryChecksum(segment, run, bytes)) {
            throw new ProtocolException("a spill file's directory is damaged");
        }
        Entry entry = new Entry(bytes);
        if (!entry.isPossible(directoryOffset)) {
            throw new ProtocolException("a spill file's directory describes an impossible run");
        }
        return entry;
    }

    static int entryChecksum(long segment, int run, ByteBuffer entry) {
        ByteBuffer checked = Bytes.allocate(Long.BYTES + Integer.BYTES + ENTRY_CHECKED_BYTES);
        checked.putLong(segment).putInt(run).put(Bytes.slice(entry, 0, ENTRY_CHECKED_BYTES));
        return Bytes.checksum(checked.flip());
    }

    /** What the directory says of one run. */
    public static final class Entry {
        public final int partition;
        public final int firstMap;
        public final int lastMap;
        public final int tableBytes;
        public final long offset;
        public final long runBytes;

        private Entry(ByteBuffer bytes) {
            partition = bytes.getInt(0);
            firstMap = bytes.getInt(4);
            lastMap = bytes.getInt(8);
            tableBytes = bytes.getInt(12);
            offset = bytes.getLong(16);
            runBytes = bytes.getLong(24);
        }

        private boolean isPossible(long endOfRuns) {
            boolean tableFits = 0 < tableBytes && tableBytes <= Tables.MAX_TABLE_BYTES && tableBytes <= runBytes;
            boolean runFits = 0 <= offset && runBytes <= endOfRuns - offset;
            return tableFits && runFits && 0 <= partition && partition < Limits.PARTITIONS;
        }
    }
}
