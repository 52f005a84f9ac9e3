package io.shuttle.protocol;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A run as its table lists it. Runs are equal when they are at one worker, and that worker calls them the same. */
public final class Run {
    private final int worker;
    private final long segment;
    private final int number;
    private final int partition;
    private final int batches;
    private final List<Chunk> chunks = new ArrayList<>();

    public Run(int worker, long segment, int number, int partition, int batches) {
        this.worker = worker;
        this.segment = segment;
        this.number = number;
        this.partition = partition;
        this.batches = batches;
    }

    /** The index of the worker in the shuffle's list. */
    public int worker() {
        return worker;
    }

    public long segment() {
        return segment;
    }

    public int number() {
        return number;
    }

    public int partition() {
        return partition;
    }

    /** The number of entries in its table. */
    public int batches() {
        return batches;
    }

    public boolean isSorted() {
        return !chunks.isEmpty();
    }

    /** In the order of their keys. A raw run has none. */
    public List<Chunk> chunks() {
        return Collections.unmodifiableList(chunks);
    }

    /** Only while the table is decoded. */
    void add(Chunk chunk) {
        chunks.add(chunk);
    }

    @Override
    public boolean equals(Object other) {
        if (!(other instanceof Run)) {
            return false;
        }
        Run run = (Run) other;
        return worker == run.worker && segment == run.segment && number == run.number;
    }

    @Override
    public int hashCode() {
        return 31 * (31 * worker + Long.hashCode(segment)) + number;
    }
}
