package io.shuttle.protocol;

/** One copy of a batch, as a table lists it: whose it is, what it holds, and where its payload lies. */
public final class Batch {
    private final Run run;
    private final long offset;
    private final long attempt;
    private final int map;
    private final Description description;
    private final int checksum;

    public Batch(Run run, long offset, long attempt, int map, Description description, int checksum) {
        this.run = run;
        this.offset = offset;
        this.attempt = attempt;
        this.map = map;
        this.description = description;
        this.checksum = checksum;
    }

    public Run run() {
        return run;
    }

    /** Where the payload starts, counted from the start of the run's table. */
    public long offset() {
        return offset;
    }

    public int partition() {
        return run.partition();
    }

    public long attempt() {
        return attempt;
    }

    public int map() {
        return map;
    }

    public Description description() {
        return description;
    }

    public int checksum() {
        return checksum;
    }

    /** Two batches are equal when they are the same copy. An empty one shares its offset with the next. */
    @Override
    public boolean equals(Object other) {
        if (!(other instanceof Batch)) {
            return false;
        }
        Batch batch = (Batch) other;
        return run.equals(batch.run) && offset == batch.offset && checksum == batch.checksum;
    }

    @Override
    public int hashCode() {
        return 31 * run.hashCode() + Long.hashCode(offset);
    }
}
