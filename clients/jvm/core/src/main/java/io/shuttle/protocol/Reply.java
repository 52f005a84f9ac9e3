package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The header and meta of a reply. Each accessor of the meta is for the kinds that it names. */
public final class Reply {
    /** The load of a worker that takes no pushes. */
    public static final long TAKES_NO_PUSHES = 0xFFFF_FFFFL;

    private static final int HELLO_BYTES = 24;
    private static final int CHALLENGE_BYTES = 32;

    private final Header header;
    private final ByteBuffer meta;

    public Reply(Header header, ByteBuffer meta) throws ProtocolException {
        if (Bytes.checksum(meta) != header.metaChecksum()) {
            throw new ProtocolException("a frame's meta is damaged");
        }
        if (header.status() == Status.OK) {
            Bytes.require(meta, metaBytes(header.kind()), "a reply's meta");
        }
        this.header = header;
        this.meta = meta;
    }

    private static int metaBytes(Kind kind) {
        switch (kind) {
            case HELLO:
                return HELLO_BYTES;
            case CHALLENGE:
                return CHALLENGE_BYTES;
            case LIST:
            case LEASE:
            case APPEND:
            case WATCH:
                return 8;
            case PUSH:
                return 4;
            default:
                return 0;
        }
    }

    public Status status() {
        return header.status();
    }

    public int dataBytes() {
        return header.dataBytes();
    }

    /** Challenge. */
    public byte[] challenge() {
        byte[] challenge = new byte[CHALLENGE_BYTES];
        meta.duplicate().get(challenge);
        return challenge;
    }

    /** Hello. */
    public int version() {
        return Short.toUnsignedInt(meta.getShort(0));
    }

    /** Hello. */
    public long workerId() {
        return meta.getLong(16);
    }

    /** Hello. The secret URL of the application's directory on shared storage, or empty. */
    public String directory() {
        return StandardCharsets.UTF_8
                .decode(meta.duplicate().position(HELLO_BYTES))
                .toString();
    }

    /** Push. */
    public int[] oversizedPartitions() {
        int[] partitions = new int[meta.limit() / Integer.BYTES - 1];
        Arrays.setAll(partitions, index -> meta.getInt((index + 1) * Integer.BYTES));
        return partitions;
    }

    /** Hello and Push. */
    public long windowBytes() {
        return Integer.toUnsignedLong(meta.getInt(header.kind() == Kind.HELLO ? 4 : 0));
    }

    /** Lease. */
    public long leaseMillis() {
        return Integer.toUnsignedLong(meta.getInt(0));
    }

    /** Lease. */
    public long load() {
        return Integer.toUnsignedLong(meta.getInt(4));
    }

    /** Append and Watch. */
    public boolean hasCredit() {
        return meta.getInt(0) != 0;
    }

    /** Append and Watch. */
    public int acknowledgedStreams() {
        return meta.getInt(4);
    }

    /** Tail. */
    public List<Tail.Entry> tailEntries() throws ProtocolException {
        return Tail.entries(Bytes.slice(meta, 0, meta.limit()), dataBytes());
    }

    /** List. They are in the directory that the worker's Hello named, and null for runs that are not there. */
    public List<Location> locations(String directory) {
        List<Location> locations = new ArrayList<>();
        for (int start = Long.BYTES; start + Location.BYTES <= meta.limit(); start += Location.BYTES) {
            long workerId = meta.getLong(start);
            long offset = meta.getLong(start + Long.BYTES);
            boolean shared = workerId != 0 && offset >= 0 && !directory.isEmpty();
            locations.add(shared ? new Location(directory, workerId, offset) : null);
        }
        return locations;
    }

    /** List. */
    public long cursor() {
        return meta.getLong(0);
    }

    /** Why the worker refused, as one line that is fit for a log. */
    public String refusal() {
        String message = StandardCharsets.UTF_8.decode(meta.duplicate()).toString();
        return status() + ": " + Messages.fitForLog(message);
    }
}
