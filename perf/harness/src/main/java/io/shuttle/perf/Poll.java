package io.shuttle.perf;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for a condition, within a limit. */
final class Poll {
    private static final long INTERVAL_MILLIS = 10;

    private Poll() {}

    /** Returns whether the condition came true in time. */
    static boolean until(Duration limit, Callable<Boolean> condition) throws Exception {
        long deadline = System.nanoTime() + limit.toNanos();
        while (!condition.call()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            Thread.sleep(INTERVAL_MILLIS);
        }
        return true;
    }
}
