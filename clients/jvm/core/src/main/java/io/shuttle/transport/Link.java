package io.shuttle.transport;

import io.shuttle.ShuttleException;
import io.shuttle.protocol.Token;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** One task's way to one worker: a connection when it needs one, and a record of what went wrong. */
public final class Link {
    /** Connections are pooled by purpose, so that each has socket buffers grown for its direction. */
    public enum Purpose {
        PUSH,
        READ,
        LEASE
    }

    /** Requests and their replies, which are safe to repeat. */
    public interface Exchange<T> {
        T run(Connection connection) throws IOException;
    }

    // A worker that is known to be down, or an address that is not known to be a worker, gets only this long to say
    // Hello.
    private static final long PROBE_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Transport transport;
    private final WorkerAddress worker;
    private final Token token;
    private final List<?> poolKey;
    private final Patience patience;

    private Connection connection;
    private String lastError;
    boolean expected = true;

    public Link(Transport transport, WorkerAddress worker, Token token, Purpose purpose, Patience patience) {
        this.transport = transport;
        this.worker = worker;
        this.token = token;
        this.poolKey = List.of(token, purpose);
        this.patience = patience;
    }

    public WorkerAddress worker() {
        return worker;
    }

    /** The same connection until {@link #failed} or {@link #release}. */
    public Connection connection() throws IOException {
        if (connection == null) {
            Connection pooled = transport.connections.take(worker, poolKey);
            connection = pooled == null ? connect() : pooled;
            connection.lendTo(patience);
        }
        return connection;
    }

    private Connection connect() throws IOException {
        boolean doubtful = !expected || transport.outages.downNanos(worker) >= 0;
        long silenceNanos = doubtful ? Math.min(PROBE_NANOS, patience.workerNanos()) : patience.workerNanos();
        try {
            Connection opened = Connection.open(worker, token, patience, silenceNanos);
            transport.outages.answered(worker);
            return opened;
        } catch (ShuttleException refusal) {
            // One member with another secret or certificate must not fail the tasks that only try it in passing.
            throw expected ? refusal : new WorkerException(refusal);
        }
    }

    /** Runs the exchange and releases the connection. If that was merely stale, it tries once more on a new one. */
    public <T> T exchange(Exchange<T> exchange) throws IOException {
        for (int tries = 1; ; tries++) {
            try {
                return exchange.run(connection());
            } catch (WorkerException e) {
                if (!failed(e) || tries > 1) {
                    throw e;
                }
            } finally {
                release();
            }
        }
    }

    /**
     * Closes the connection after a failure.
     *
     * @return whether to try again at once. A connection that worked and then broke says little about the worker,
     *     which may have restarted or closed it for being idle.
     */
    public boolean failed(WorkerException failure) {
        boolean stale = connection != null && connection.isProven() && failure.silentNanos() == 0;
        if (connection != null) {
            connection.close();
            connection = null;
        }
        transport.connections.closeAllTo(worker);
        if (!stale) {
            transport.outages.failed(worker, failure.silentNanos(), patience.timeoutNanos());
        }
        noteError(failure.getMessage());
        return stale;
    }

    public void noteError(String message) {
        lastError = worker + " (" + message + ")";
    }

    /** The worker's address and what last went wrong with it, or null if nothing has. */
    public String lastError() {
        return lastError;
    }

    /** Whether the worker failed so lately that others should be tried first. */
    public boolean shouldAvoid() {
        return transport.outages.shouldAvoid(worker);
    }

    /** Whether this JVM has waited long enough for the worker to come back. */
    public boolean isGone() {
        return transport.outages.downNanos(worker) >= patience.workerNanos();
    }

    /** Gives the connection back to the pool, or closes it if replies are on their way. The link stays usable. */
    public void release() {
        if (connection == null) {
            return;
        }
        if (connection.isIdle() && connection.isProven()) {
            transport.outages.answered(worker);
            transport.connections.put(worker, poolKey, connection);
        } else {
            connection.close();
        }
        connection = null;
    }
}
