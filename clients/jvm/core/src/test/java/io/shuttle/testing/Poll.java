package io.shuttle.testing;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for a condition, and fails the test if it does not come true. */
public final class Poll {
    private static final long LIMIT_NANOS = TimeUnit.SECONDS.toNanos(90);
    private static final long STEP_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private Poll() {}

    public static void until(String what, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > LIMIT_NANOS
                    || Thread.currentThread().isInterrupted()) {
                throw new AssertionError("Gave up waiting until " + what);
            }
            LockSupport.parkNanos(STEP_NANOS);
        }
    }
}
