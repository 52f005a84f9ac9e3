package io.shuttle.perf.chaos;

import java.util.Arrays;
import java.util.SplittableRandom;

/** The jobs' data. Rows are wide, so that little CPU time moves enough bytes to make small workers spill. */
final class Payloads {
    /** About 65 MB. */
    static final int ROWS = 40_000;

    private static final int MAX_BYTES = 3000;
    private static final int HUGE_BYTES = 1_500_000;
    private static final int ROWS_PER_HUGE = 15_000;

    private Payloads() {}

    /** A quarter of each payload compresses, and a few are larger than any batch. */
    static byte[] of(long seed, long row) {
        SplittableRandom random = new SplittableRandom(Digest.mix(seed, row));
        boolean huge = row % ROWS_PER_HUGE == ROWS_PER_HUGE / 2;
        byte[] payload = new byte[huge ? HUGE_BYTES : random.nextInt(MAX_BYTES)];
        random.nextBytes(payload);
        Arrays.fill(payload, 0, payload.length / 4, (byte) row);
        return payload;
    }

    /** A number below the bound that follows no order of the rows. */
    static long key(long seed, long row, long bound) {
        return Math.floorMod(Digest.mix(row, seed), bound);
    }
}
