package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** Buffers in the protocol's byte order, and their checksums. */
public final class Bytes {
    private Bytes() {}

    public static ByteBuffer allocate(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** A view of bytes {@code [offset, offset + length)}, whatever the buffer's position and limit. */
    public static ByteBuffer slice(ByteBuffer buffer, int offset, int length) {
        return buffer.duplicate()
                .limit(offset + length)
                .position(offset)
                .slice()
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    /** The checksum of the remaining bytes, which it leaves unread. */
    static int checksum(ByteBuffer bytes) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes.duplicate());
        return (int) checksum.getValue();
    }

    static void require(ByteBuffer bytes, int count, String what) throws ProtocolException {
        if (bytes.remaining() < count) {
            throw new ProtocolException(what + " is cut short: " + bytes.remaining() + " of " + count + " bytes");
        }
    }
}
