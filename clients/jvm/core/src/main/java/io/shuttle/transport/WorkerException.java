package io.shuttle.transport;

import java.io.IOException;

/** One worker cannot be reached, fell silent or sent nonsense. Another try or another worker may do better. */
public final class WorkerException extends IOException {
    private static final long serialVersionUID = 1;

    private final long silentNanos;
    private final boolean failedHandshake;

    public WorkerException(String message) {
        this(message, 0);
    }

    public WorkerException(IOException cause) {
        super(cause.getMessage() == null ? cause.toString() : cause.getMessage(), cause);
        this.silentNanos = 0;
        this.failedHandshake = false;
    }

    WorkerException(String message, long silentNanos) {
        this(message, silentNanos, false);
    }

    private WorkerException(String message, long silentNanos, boolean failedHandshake) {
        super(message);
        this.silentNanos = silentNanos;
        this.failedHandshake = failedHandshake;
    }

    static WorkerException ofHandshake(String message) {
        return new WorkerException(message, 0, true);
    }

    /** Whether the worker answered TLS with something else. Damage on the way looks the same, so that is not final. */
    public boolean isFailedHandshake() {
        return failedHandshake;
    }

    /** How long the worker had been silent, if that is how it failed, and otherwise 0. */
    long silentNanos() {
        return silentNanos;
    }
}
