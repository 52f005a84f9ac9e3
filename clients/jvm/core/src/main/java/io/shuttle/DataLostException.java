package io.shuttle;

import java.io.IOException;

/** No worker in reach has a sound copy of some batch. The engine must run the map again. */
public final class DataLostException extends IOException {
    private static final long serialVersionUID = 1;

    private final int partition;
    private final long attempt;

    /** Names one of the streams that are lost. */
    public DataLostException(Shuffle shuffle, int partition, long attempt, String reason) {
        super("Shuttle has lost data of " + shuffle + ", partition " + partition + ", attempt " + attempt + ": "
                + reason);
        this.partition = partition;
        this.attempt = attempt;
    }

    public int partition() {
        return partition;
    }

    public long attempt() {
        return attempt;
    }
}
