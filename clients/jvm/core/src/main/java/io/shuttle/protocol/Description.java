package io.shuttle.protocol;

import java.nio.ByteBuffer;

/** What a batch says about itself, in a push and in a table. On the wire, the batch's checksum follows it. */
public final class Description {
    /** The stream's final batch. */
    public static final int LAST = 1;
    /** The batch ends inside a record, and the stream's next batch goes on with it. */
    public static final int CONTINUED = 2;
    /** The batch is whole keyed records, and the worker may sort it. */
    public static final int KEYED = 4;

    static final int CHECKED_BYTES = 24;

    private final int sequence;
    private final int records;
    private final int storedBytes;
    private final int rawBytes;
    private final int flags;
    private final int digest;

    public Description(int sequence, int records, int storedBytes, int rawBytes, int flags, int digest) {
        this.sequence = sequence;
        this.records = records;
        this.storedBytes = storedBytes;
        this.rawBytes = rawBytes;
        this.flags = flags;
        this.digest = digest;
    }

    public int sequence() {
        return sequence;
    }

    public int records() {
        return records;
    }

    public int storedBytes() {
        return storedBytes;
    }

    public int rawBytes() {
        return rawBytes;
    }

    /** The sum of the checksums of a KEYED batch's records, and otherwise 0. */
    public int digest() {
        return digest;
    }

    public boolean isLast() {
        return (flags & LAST) != 0;
    }

    public boolean isKeyed() {
        return (flags & KEYED) != 0;
    }

    public boolean isContinued() {
        return flags == CONTINUED;
    }

    void writeTo(ByteBuffer target) {
        target.putInt(sequence).putInt(records).putInt(storedBytes).putInt(rawBytes);
        target.putInt(flags).putInt(digest);
    }

    static Description readFrom(ByteBuffer source) throws ProtocolException {
        Description description = new Description(
                source.getInt(), source.getInt(), source.getInt(), source.getInt(), source.getInt(), source.getInt());
        if (!description.isValid()) {
            throw new ProtocolException("a table describes an impossible batch: " + description);
        }
        return description;
    }

    private boolean isValid() {
        boolean sizesFit = 0 <= storedBytes && storedBytes <= rawBytes && rawBytes <= Limits.BATCH_RAW_BYTES;
        boolean flagsFit = isContinued() || (flags & ~(LAST | KEYED)) == 0;
        return sizesFit && flagsFit && records >= 0 && (digest == 0 || isKeyed());
    }

    @Override
    public String toString() {
        return "sequence " + sequence + ", " + records + " records, " + storedBytes + " stored bytes, " + rawBytes
                + " raw bytes, flags " + flags;
    }
}
