package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

/** Encodes the meta of the requests that are made in one step. See also {@link Push} and {@link Fetch}. */
public final class Requests {
    /** The one version of the protocol that this client speaks. */
    public static final int VERSION = 1;

    private static final int DROPPED_RANGE_BYTES = 16;
    private static final int LIST_SHARED = 1;

    /** The dropped ranges that fit one Lease request beside the longest name. */
    public static final int LEASE_RANGES = (Limits.META_BYTES - 2 - Limits.NAME_BYTES) / DROPPED_RANGE_BYTES;

    private Requests() {}

    /** The proof is empty if there was no challenge. */
    public static ByteBuffer hello(Token token, byte[] proof) {
        ByteBuffer meta = Bytes.allocate(8 + Token.BYTES + proof.length);
        meta.put("SHTL".getBytes(StandardCharsets.US_ASCII));
        meta.putShort((short) VERSION).putShort((short) VERSION);
        token.writeTo(meta);
        return meta.put(proof).flip();
    }

    /** Each dropped range is its first and its last shuffle. A long name is cut at a character's end. */
    public static ByteBuffer lease(String name, List<Map.Entry<Long, Long>> dropped) {
        ByteBuffer nameBytes = ByteBuffer.allocate(Limits.NAME_BYTES);
        StandardCharsets.UTF_8
                .newEncoder()
                .onMalformedInput(CodingErrorAction.REPLACE)
                .encode(CharBuffer.wrap(name), nameBytes, true);
        nameBytes.flip();

        ByteBuffer meta = Bytes.allocate(2 + nameBytes.remaining() + dropped.size() * DROPPED_RANGE_BYTES);
        meta.putShort((short) nameBytes.remaining()).put(nameBytes);
        for (Map.Entry<Long, Long> range : dropped) {
            meta.putLong(range.getKey()).putLong(range.getValue());
        }
        return meta.flip();
    }

    public static ByteBuffer open(long shuffle, long attempt, int partitions) {
        return Bytes.allocate(20)
                .putLong(shuffle)
                .putLong(attempt)
                .putInt(partitions)
                .flip();
    }

    public static ByteBuffer watch(long shuffle, long attempt) {
        return Bytes.allocate(16).putLong(shuffle).putLong(attempt).flip();
    }

    /** A shared listing has the other workers' files on shared storage too. */
    public static ByteBuffer list(long shuffle, Ranges ranges, long cursor, boolean shared) {
        ByteBuffer meta = Bytes.allocate(36).putLong(shuffle);
        meta.putInt(ranges.firstPartition).putInt(ranges.endPartition);
        meta.putInt(ranges.firstMap).putInt(ranges.endMap);
        return meta.putLong(cursor).putInt(shared ? LIST_SHARED : 0).flip();
    }
}
