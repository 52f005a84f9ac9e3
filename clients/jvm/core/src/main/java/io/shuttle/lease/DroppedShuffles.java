package io.shuttle.lease;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A set of shuffle numbers, kept as ranges. It grows with the gaps, which are the shuffles still alive. */
final class DroppedShuffles {
    // Guarded by this. From each range's first number to its last.
    private final TreeMap<Long, Long> ranges = new TreeMap<>();

    private boolean all;

    /** Says that the application has ended. */
    synchronized void addAll() {
        all = true;
    }

    synchronized void add(long shuffle) {
        Map.Entry<Long, Long> below = ranges.floorEntry(shuffle);
        if (below != null && below.getValue() >= shuffle) {
            return;
        }
        long first = below != null && below.getValue() == shuffle - 1 ? below.getKey() : shuffle;
        Long lastAbove = ranges.remove(shuffle + 1);
        ranges.put(first, lastAbove == null ? shuffle : lastAbove);
    }

    synchronized List<Map.Entry<Long, Long>> ranges() {
        if (all) {
            return List.of(Map.entry(0L, -1L));
        }
        List<Map.Entry<Long, Long>> copy = new ArrayList<>();
        ranges.forEach((first, last) -> copy.add(Map.entry(first, last)));
        return copy;
    }
}
