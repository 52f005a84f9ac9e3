package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * One copy of a batch, as a table lists it: whose it is, what it holds, and where its payload lies. In a sorted run it
 * has no payload, and its records are in the run's chunks.
 */
public final class Batch implements Piece {
    private final Run run;
    private final int index;
    private final long offset;
    private final long attempt;
    private final int map;
    private final Description description;
    private final int checksum;

    public Batch(Run run, int index, long offset, long attempt, int map, Description description, int checksum) {
        this.run = run;
        this.index = index;
        this.offset = offset;
        this.attempt = attempt;
        this.map = map;
        this.description = description;
        this.checksum = checksum;
    }

    public static long records(List<Batch> batches) {
        long records = 0;
        for (Batch batch : batches) {
            records += batch.description.records();
        }
        return records;
    }

    public static long rawBytes(List<Batch> batches) {
        long bytes = 0;
        for (Batch batch : batches) {
            bytes += batch.description.rawBytes();
        }
        return bytes;
    }

    @Override
    public Run run() {
        return run;
    }

    /** Its place in the run's table. */
    public int index() {
        return index;
    }

    @Override
    public long offset() {
        return offset;
    }

    @Override
    public int storedBytes() {
        return description.storedBytes();
    }

    @Override
    public boolean matches(Scope scope, ByteBuffer payload) {
        return scope.batchChecksum(attempt, map, partition(), description, payload) == checksum;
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

    /** Two batches are equal when they are the same copy. */
    @Override
    public boolean equals(Object other) {
        if (!(other instanceof Batch)) {
            return false;
        }
        Batch batch = (Batch) other;
        return run.equals(batch.run) && index == batch.index;
    }

    @Override
    public int hashCode() {
        return 31 * run.hashCode() + index;
    }
}
