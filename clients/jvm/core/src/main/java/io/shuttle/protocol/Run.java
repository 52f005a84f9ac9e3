package io.shuttle.protocol;

/** Names a run: at which of a shuffle's workers it is, and what that worker calls it. */
public final class Run {
    private final int worker;
    private final long segment;
    private final int number;
    private final int partition;

    public Run(int worker, long segment, int number, int partition) {
        this.worker = worker;
        this.segment = segment;
        this.number = number;
        this.partition = partition;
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
