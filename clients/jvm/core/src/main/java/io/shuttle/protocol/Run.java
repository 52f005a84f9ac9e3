package io.shuttle.protocol;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A run as its table lists it, and where it was last seen. Runs are equal when their names are, wherever they are. */
public final class Run {
    /** In place of a worker, for a run that was listed straight from shared storage. */
    public static final int NO_WORKER = -1;

    private int worker;
    Location location;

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

    /** The index of the worker in the task's roster, or {@link #NO_WORKER}. */
    public int worker() {
        return worker;
    }

    /** Null unless the run is known to be on shared storage. */
    public Location location() {
        return location;
    }

    /** Takes in what a later listing of this run says about where it is. */
    public void follow(Run later) {
        if (later.worker != NO_WORKER) {
            worker = later.worker;
        }
        if (later.location != null) {
            location = later.location;
        }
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
        return segment == run.segment && number == run.number;
    }

    @Override
    public String toString() {
        return String.format("%016x/%d", segment, number);
    }

    @Override
    public int hashCode() {
        return 31 * Long.hashCode(segment) + number;
    }
}
