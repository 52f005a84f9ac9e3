package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The header and meta of a reply. Each accessor of the meta is for the kinds that it names. */
public final class Reply {
    private static final int MAX_MESSAGE_CHARS = 1000;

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
                return 16;
            case LIST:
                return 8;
            case LEASE:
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

    /** Hello. */
    public int version() {
        return Short.toUnsignedInt(meta.getShort(0));
    }

    /** Hello and Push. */
    public long windowBytes() {
        return Integer.toUnsignedLong(meta.getInt(header.kind() == Kind.HELLO ? 4 : 0));
    }

    /** Lease. */
    public long leaseMillis() {
        return Integer.toUnsignedLong(meta.getInt(0));
    }

    /** List. */
    public long cursor() {
        return meta.getLong(0);
    }

    /** Why the worker refused, as one line that is fit for a log. */
    public String refusal() {
        String message = StandardCharsets.UTF_8.decode(meta.duplicate()).toString();
        String start = message.substring(0, Math.min(message.length(), MAX_MESSAGE_CHARS));
        return status() + ": " + start.replaceAll("\\p{Cc}", " ");
    }
}
