package io.shuttle.protocol;

/** Where a run is on shared storage: at an offset in the file which one worker made of the run's segment. */
public final class Location {
    static final int BYTES = 16;

    private final String directory;
    private final long workerId;
    private final long offset;

    public Location(String directory, long workerId, long offset) {
        this.directory = directory;
        this.workerId = workerId;
        this.offset = offset;
    }

    /** The URL of the application's directory, which is as secret as the token. */
    public String directory() {
        return directory;
    }

    public long workerId() {
        return workerId;
    }

    public long offset() {
        return offset;
    }
}
