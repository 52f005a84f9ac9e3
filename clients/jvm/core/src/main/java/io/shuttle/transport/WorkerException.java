package io.shuttle.transport;

import java.io.IOException;

/** One worker cannot be reached, fell silent or sent nonsense. Another try or another worker may do better. */
public final class WorkerException extends IOException {
    private static final long serialVersionUID = 1;

    private final long silentNanos;

    public WorkerException(String message) {
        this(message, 0);
    }

    public WorkerException(IOException cause) {
        super(cause.getMessage() == null ? cause.toString() : cause.getMessage(), cause);
        this.silentNanos = 0;
    }

    WorkerException(String message, long silentNanos) {
        super(message);
        this.silentNanos = silentNanos;
    }

    /** How long the worker had been silent, if that is how it failed, and otherwise 0. */
    long silentNanos() {
        return silentNanos;
    }
}
