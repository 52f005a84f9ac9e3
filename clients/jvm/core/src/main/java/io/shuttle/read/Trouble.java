package io.shuttle.read;

/** A series of failures with no success between them. */
final class Trouble {
    private int failures;
    private long startNanos;

    void add() {
        if (failures++ == 0) {
            startNanos = System.nanoTime();
        }
    }

    void end() {
        failures = 0;
    }

    int failures() {
        return failures;
    }

    boolean hasLasted(long nanos) {
        return failures > 0 && System.nanoTime() - startNanos >= nanos;
    }
}
