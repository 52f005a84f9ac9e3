package io.shuttle.protocol;

import java.nio.ByteBuffer;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4SafeDecompressor;

/** Turns a piece's raw bytes into its payload and back. A payload is one LZ4 block, or the raw bytes. */
public final class Payloads {
    private static final LZ4Compressor COMPRESSOR = LZ4Factory.fastestInstance().fastCompressor();
    // The "fast" decompressor believes the lengths in its input, and can be led out of its buffers.
    private static final LZ4SafeDecompressor DECOMPRESSOR =
            LZ4Factory.fastestInstance().safeDecompressor();

    private Payloads() {}

    /** The room that {@link #encode} needs, which is a little more than it ever keeps. */
    static int maxStoredBytes(int rawBytes) {
        return COMPRESSOR.maxCompressedLength(rawBytes);
    }

    /** Writes the payload at the target's position, and returns its size. */
    public static int encode(byte[] raw, int rawBytes, boolean compress, ByteBuffer target) {
        if (compress && rawBytes > 0) {
            int compressedBytes = COMPRESSOR.compress(
                    ByteBuffer.wrap(raw), 0, rawBytes, target, target.position(), target.remaining());
            if (compressedBytes < rawBytes) {
                return compressedBytes;
            }
        }
        target.put(raw, 0, rawBytes);
        return rawBytes;
    }

    /** Writes exactly {@code rawBytes} at the target's offset, from the remaining bytes of the payload. */
    public static void decode(ByteBuffer payload, int rawBytes, byte[] target, int offset) throws ProtocolException {
        if (payload.remaining() == rawBytes) {
            payload.get(target, offset, rawBytes);
            return;
        }
        String problem = "a payload does not decompress to the " + rawBytes + " bytes that it claims";
        try {
            int actualBytes = DECOMPRESSOR.decompress(
                    payload, payload.position(), payload.remaining(), ByteBuffer.wrap(target), offset, rawBytes);
            if (actualBytes != rawBytes) {
                throw new ProtocolException(problem + ", but to " + actualBytes);
            }
        } catch (LZ4Exception | IndexOutOfBoundsException e) {
            throw new ProtocolException(problem + ": " + e.getMessage());
        }
    }
}
