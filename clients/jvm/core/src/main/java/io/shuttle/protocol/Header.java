package io.shuttle.protocol;

import java.nio.ByteBuffer;

/** The 24 bytes that start every frame. */
public final class Header {
    public static final int BYTES = 24;

    private static final int CHECKED_BYTES = 20;
    private static final Kind[] KINDS = Kind.values();

    private final Kind kind;
    private final Status status;
    private final int requestId;
    private final int metaBytes;
    private final int dataBytes;
    private final int metaChecksum;

    private Header(Kind kind, ByteBuffer bytes) {
        this.kind = kind;
        this.status = Status.of(Byte.toUnsignedInt(bytes.get(1)));
        this.requestId = bytes.getInt(4);
        this.metaBytes = bytes.getInt(8);
        this.dataBytes = bytes.getInt(12);
        this.metaChecksum = bytes.getInt(16);
    }

    /** The header of a request with the remaining bytes of {@code meta}. */
    public static ByteBuffer encode(Kind kind, int requestId, ByteBuffer meta, int dataBytes) {
        ByteBuffer header = Bytes.allocate(BYTES);
        header.putInt(kind.ordinal()).putInt(requestId);
        header.putInt(meta.remaining()).putInt(dataBytes).putInt(Bytes.checksum(meta));
        return header.putInt(Bytes.checksum(Bytes.slice(header, 0, CHECKED_BYTES)))
                .flip();
    }

    /** Decodes the first {@link #BYTES} bytes of the buffer. */
    public static Header decode(ByteBuffer bytes) throws ProtocolException {
        if (bytes.getInt(CHECKED_BYTES) != Bytes.checksum(Bytes.slice(bytes, 0, CHECKED_BYTES))) {
            throw new ProtocolException("a frame's header is damaged, or this is not a Shuttle worker's port");
        }
        int kind = Byte.toUnsignedInt(bytes.get(0));
        if (kind >= KINDS.length || bytes.getShort(2) != 0) {
            throw new ProtocolException("a frame has an unknown kind, or reserved bits set");
        }
        Header header = new Header(KINDS[kind], bytes);
        if (Integer.compareUnsigned(header.metaBytes, Limits.META_BYTES) > 0
                || Integer.compareUnsigned(header.dataBytes, Limits.DATA_BYTES) > 0) {
            throw new ProtocolException("a frame is larger than the protocol allows");
        }
        if (header.status != Status.OK && header.dataBytes != 0) {
            throw new ProtocolException("a refusal carries data");
        }
        return header;
    }

    public Kind kind() {
        return kind;
    }

    public Status status() {
        return status;
    }

    public int requestId() {
        return requestId;
    }

    public int metaBytes() {
        return metaBytes;
    }

    public int dataBytes() {
        return dataBytes;
    }

    int metaChecksum() {
        return metaChecksum;
    }
}
