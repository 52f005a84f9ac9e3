package io.shuttle.testing;

import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Header;
import io.shuttle.protocol.Kind;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.zip.CRC32C;

/** A frame on its way through a {@link FaultyProxy}, and what a test has decided to do to it. */
public final class Frame {
    private final Header header;
    private final boolean isReply;

    byte[] bytes;
    boolean cutsConnection;

    Frame(DataInputStream input, boolean isReply) throws IOException {
        ByteBuffer start = Bytes.allocate(Header.BYTES);
        input.readFully(start.array());
        this.header = Header.decode(start);
        this.isReply = isReply;
        this.bytes = Arrays.copyOf(start.array(), Header.BYTES + header.metaBytes() + header.dataBytes());
        input.readFully(bytes, Header.BYTES, bytes.length - Header.BYTES);
    }

    public boolean isRequest(Kind kind) {
        return !isReply && header.kind() == kind;
    }

    public boolean isReply(Kind kind) {
        return isReply && header.kind() == kind;
    }

    public int length() {
        return bytes.length;
    }

    public void flipBit(int index) {
        bytes[index] ^= 0x10;
    }

    /** The connection stays open, and the peer waits. */
    public void swallow() {
        bytes = new byte[0];
    }

    public void cutAfter(int count) {
        bytes = Arrays.copyOf(bytes, count);
        cutsConnection = true;
    }

    /** Turns a reply into a refusal with this status code. */
    public void refuse(int status, String message) {
        replace(status, message.getBytes(StandardCharsets.UTF_8));
    }

    /** Changes the load in the reply to a Lease. */
    public void reportLoad(int load) {
        ByteBuffer meta = Bytes.allocate(8).put(bytes, Header.BYTES, 4).putInt(load);
        replace(0, meta.array());
    }

    private void replace(int status, byte[] meta) {
        ByteBuffer frame = Bytes.allocate(Header.BYTES + meta.length);
        frame.put(Header.encode(header.kind(), header.requestId(), ByteBuffer.wrap(meta), 0));
        frame.put(meta).put(1, (byte) status);
        bytes = frame.array();
        resealHeader(frame);
    }

    /** Makes the header's checksum right again after a change. */
    public static void resealHeader(ByteBuffer frame) {
        CRC32C checksum = new CRC32C();
        checksum.update(frame.array(), 0, Header.BYTES - 4);
        frame.putInt(Header.BYTES - 4, (int) checksum.getValue());
    }
}
