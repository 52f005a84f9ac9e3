package io.shuttle.transport;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The partitions of one shuffle that some worker has called oversized, for all of this JVM's writers. */
public final class Oversized {
    // Each is a quarter of a worker's memory or 1 GiB. With this many, the homes are about equally full anyway.
    private static final int MAX_PARTITIONS = 4096;

    private final Set<Integer> partitions = ConcurrentHashMap.newKeySet();

    public void add(int[] named) {
        for (int partition : named) {
            if (partitions.size() < MAX_PARTITIONS) {
                partitions.add(partition);
            }
        }
    }

    public boolean contains(int partition) {
        return !partitions.isEmpty() && partitions.contains(partition);
    }
}
