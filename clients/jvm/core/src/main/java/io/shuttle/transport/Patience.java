package io.shuttle.transport;

import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** How long a task waits, and how it learns that it should stop waiting. All times follow from one timeout. */
public final class Patience {
    public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(120);
    public static final Duration MIN_TIMEOUT = Duration.ofSeconds(1);
    public static final Duration MAX_TIMEOUT = Duration.ofDays(1);

    /** No wait goes on for longer than this without asking whether the task is cancelled. */
    public static final long CANCELLATION_CHECK_MILLIS = 200;

    private static final long FIRST_PAUSE_MILLIS = 5;
    private static final int MAX_DOUBLINGS = 5;

    private final Duration timeout;
    private final Runnable cancellationCheck;

    public Patience(Duration timeout) {
        this(timeout, () -> {});
    }

    /** The check throws an unchecked exception of the engine's choice once the task is cancelled. */
    public Patience(Duration timeout, Runnable cancellationCheck) {
        this.timeout = timeout;
        this.cancellationCheck = cancellationCheck;
    }

    /** How long a task goes on without progress. */
    public long timeoutNanos() {
        return timeout.toNanos();
    }

    /** How long one worker may be silent or out of reach before it counts as failed. */
    public long workerNanos() {
        return timeout.toNanos() / 4;
    }

    /** Waits before another try, for longer after more failures. */
    public void pause(int failures) throws InterruptedIOException {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(FIRST_PAUSE_MILLIS << Math.min(failures, MAX_DOUBLINGS)));
        checkCancelled();
    }

    /** Throws if the task is cancelled. An interrupted thread stays interrupted. */
    public void checkCancelled() throws InterruptedIOException {
        cancellationCheck.run();
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("Interrupted while waiting for a Shuttle worker");
        }
    }

    @Override
    public String toString() {
        return timeout.toMillis() + " ms";
    }
}
