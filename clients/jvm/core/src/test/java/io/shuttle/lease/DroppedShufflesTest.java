package io.shuttle.lease;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class DroppedShufflesTest {
    @Test
    void neighboursMergeAndGapsStay() {
        DroppedShuffles dropped = new DroppedShuffles();
        for (long shuffle : new long[] {5, 0, 2, 1, 1, 7, 8, 4, 1L << 32}) {
            dropped.add(shuffle);
        }
        assertEquals("[0=2, 4=5, 7=8, 4294967296=4294967296]", dropped.ranges().toString());
    }
}
