package io.shuttle.perf.chaos;

import java.util.SplittableRandom;
import java.util.zip.CRC32C;

/** A job's result in brief: how many rows it has, and a sum of their hashes. */
record Digest(long rows, long sum) {
    static final Digest EMPTY = new Digest(0, 0);

    static Digest ofAnyOrder(Iterable<Long> hashes) {
        Digest digest = EMPTY;
        for (long hash : hashes) {
            digest = digest.with(hash);
        }
        return digest;
    }

    static Digest ofThisOrder(Iterable<Long> hashes) {
        Digest digest = EMPTY;
        for (long hash : hashes) {
            digest = digest.with(mix(hash, digest.rows));
        }
        return digest;
    }

    Digest with(long hash) {
        return new Digest(rows + 1, sum + hash);
    }

    /** Covers every byte of the payload. */
    static long hash(long key, byte[] payload) {
        CRC32C checksum = new CRC32C();
        checksum.update(payload);
        return mix(key, checksum.getValue() << Integer.SIZE | payload.length);
    }

    /** Every bit of either number bears on every bit of the result, so that errors do not cancel in a sum. */
    static long mix(long first, long second) {
        return scramble(scramble(first) + second);
    }

    private static long scramble(long value) {
        return new SplittableRandom(value).nextLong();
    }

    @Override
    public String toString() {
        return String.format("%d rows with digest %016x", rows, sum);
    }
}
