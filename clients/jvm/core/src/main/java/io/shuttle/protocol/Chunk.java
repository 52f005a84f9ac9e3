package io.shuttle.protocol;

import java.nio.ByteBuffer;

/** One chunk of a sorted run, as its table lists it. Each of its records follows the index of its batch. */
public final class Chunk implements Piece {
    public static final int BATCH_INDEX_BYTES = 2;

    static final int ENTRY_BYTES = 20;

    private final Run run;
    private final long offset;
    private final int storedBytes;
    private final int rawBytes;
    private final int records;
    private final int lowestBatch;
    private final int highestBatch;
    private final int checksum;

    /** Reads the chunk's entry in the table. */
    Chunk(Run run, long offset, ByteBuffer entry) throws ProtocolException {
        this.run = run;
        this.offset = offset;
        this.storedBytes = entry.getInt();
        this.rawBytes = entry.getInt();
        this.records = entry.getInt();
        this.lowestBatch = Short.toUnsignedInt(entry.getShort());
        this.highestBatch = Short.toUnsignedInt(entry.getShort());
        this.checksum = entry.getInt();

        boolean sizesFit = 0 < storedBytes && storedBytes <= rawBytes && rawBytes <= Limits.CHUNK_RAW_BYTES;
        if (!sizesFit || records <= 0 || lowestBatch > highestBatch || highestBatch >= run.batches()) {
            throw new ProtocolException("a table describes an impossible " + this);
        }
    }

    @Override
    public Run run() {
        return run;
    }

    @Override
    public long offset() {
        return offset;
    }

    @Override
    public int storedBytes() {
        return storedBytes;
    }

    public int rawBytes() {
        return rawBytes;
    }

    public int records() {
        return records;
    }

    public int lowestBatch() {
        return lowestBatch;
    }

    public int highestBatch() {
        return highestBatch;
    }

    @Override
    public boolean matches(Scope scope, ByteBuffer payload) {
        return Bytes.checksum(payload) == checksum;
    }

    @Override
    public String toString() {
        return "chunk of " + records + " records from batches " + lowestBatch + " to " + highestBatch + " ("
                + storedBytes + " stored bytes, " + rawBytes + " raw)";
    }
}
