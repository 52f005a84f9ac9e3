package io.shuttle.write;

import io.shuttle.protocol.Limits;

/** One execution of a map task. */
public final class Attempt {
    private final long number;
    private final int map;
    private final int partitions;

    /** No other attempt in the shuffle may have this number, not even one that failed. */
    public Attempt(long number, int map, int partitions) {
        if (partitions < 0 || partitions > Limits.PARTITIONS) {
            throw new IllegalArgumentException(
                    "Shuttle takes at most " + Limits.PARTITIONS + " partitions in a shuffle, not " + partitions);
        }
        this.number = number;
        this.map = map;
        this.partitions = partitions;
    }

    long number() {
        return number;
    }

    int map() {
        return map;
    }

    int partitions() {
        return partitions;
    }
}
