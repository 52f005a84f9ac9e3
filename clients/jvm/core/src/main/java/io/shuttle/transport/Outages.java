package io.shuttle.transport;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Which workers this JVM has found down, so that each task need not find out for itself and wait again. */
final class Outages {
    private static final long MIN_AVOID_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long MAX_AVOID_NANOS = TimeUnit.SECONDS.toNanos(60);
    // A silent worker is avoided for this many times the silence, which bounds the share of time lost to it.
    private static final int AVOID_PER_SILENCE = 10;
    // Above the longest pause between two tries of a task that waits for a worker.
    private static final long MAX_GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Map<WorkerAddress, Outage> outages = new ConcurrentHashMap<>();
    private final Recent<WorkerAddress, Boolean> seen = new Recent<>(Members.MAX_MEMBERS);

    /** A failure more than {@code forgetNanos} after the last one starts a new outage. */
    void failed(WorkerAddress worker, long silentNanos, long forgetNanos) {
        long now = System.nanoTime();
        long avoidNanos = Math.max(MIN_AVOID_NANOS, Math.min(MAX_AVOID_NANOS, AVOID_PER_SILENCE * silentNanos));
        if (outages.size() >= Members.MAX_MEMBERS) {
            // Addresses come and go with the members, and one that has gone never answers again.
            outages.values().removeIf(outage -> now - outage.lastFailureNanos >= forgetNanos);
        }
        outages.compute(worker, (key, old) -> {
            boolean goesOn = old != null && now - old.lastFailureNanos < forgetNanos;
            long began = now - silentNanos;
            // Time in which nobody tried the worker says nothing about it.
            long start = goesOn ? old.startNanos + Math.max(0, began - old.lastFailureNanos - MAX_GAP_NANOS) : began;
            return new Outage(start, now, now + avoidNanos);
        });
    }

    void answered(WorkerAddress worker) {
        outages.remove(worker);
        seen.put(worker, true);
    }

    boolean hasAnswered(WorkerAddress worker) {
        return seen.get(worker) != null;
    }

    boolean shouldAvoid(WorkerAddress worker) {
        Outage outage = outages.get(worker);
        return outage != null && System.nanoTime() - outage.avoidUntilNanos < 0;
    }

    /** For how long the worker was down when it was last tried, or -1 if it was up. */
    long downNanos(WorkerAddress worker) {
        Outage outage = outages.get(worker);
        return outage == null ? -1 : outage.lastFailureNanos - outage.startNanos;
    }

    private static final class Outage {
        final long startNanos;
        final long lastFailureNanos;
        final long avoidUntilNanos;

        Outage(long startNanos, long lastFailureNanos, long avoidUntilNanos) {
            this.startNanos = startNanos;
            this.lastFailureNanos = lastFailureNanos;
            this.avoidUntilNanos = avoidUntilNanos;
        }
    }
}
