package io.shuttle.transport;

import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** Idle connections, so that a short task pays for no handshake. */
final class ConnectionPool {
    private static final int MAX_IDLE = 512;
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(60);

    // Guarded by this. The most recently used come first.
    private final ArrayDeque<Idle> idle = new ArrayDeque<>();
    private boolean sweepScheduled;

    /** Returns null if there is none. The key says what else must match besides the worker. */
    synchronized Connection take(WorkerAddress worker, List<?> key) {
        for (Iterator<Idle> entries = idle.iterator(); entries.hasNext(); ) {
            Idle entry = entries.next();
            if (entry.worker.equals(worker) && entry.key.equals(key)) {
                entries.remove();
                return entry.connection;
            }
        }
        return null;
    }

    synchronized void put(WorkerAddress worker, List<?> key, Connection connection) {
        idle.addFirst(new Idle(worker, key, connection));
        if (idle.size() > MAX_IDLE) {
            idle.removeLast().connection.close();
        }
        scheduleSweep();
    }

    /** When one connection to a worker has broken, the idle ones have most likely broken too. */
    synchronized void closeAllTo(WorkerAddress worker) {
        closeIf(entry -> entry.worker.equals(worker));
    }

    private void scheduleSweep() {
        if (!sweepScheduled && !idle.isEmpty()) {
            sweepScheduled = true;
            CompletableFuture.delayedExecutor(IDLE_NANOS, TimeUnit.NANOSECONDS, Runnable::run)
                    .execute(this::sweep);
        }
    }

    private synchronized void sweep() {
        long now = System.nanoTime();
        closeIf(entry -> now - entry.sinceNanos >= IDLE_NANOS);
        sweepScheduled = false;
        scheduleSweep();
    }

    private void closeIf(Predicate<Idle> condition) {
        for (Iterator<Idle> entries = idle.iterator(); entries.hasNext(); ) {
            Idle entry = entries.next();
            if (condition.test(entry)) {
                entries.remove();
                entry.connection.close();
            }
        }
    }

    private static final class Idle {
        final WorkerAddress worker;
        final List<?> key;
        final Connection connection;
        final long sinceNanos = System.nanoTime();

        Idle(WorkerAddress worker, List<?> key, Connection connection) {
            this.worker = worker;
            this.key = key;
            this.connection = connection;
        }
    }
}
