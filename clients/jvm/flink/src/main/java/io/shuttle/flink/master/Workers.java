package io.shuttle.flink.master;

import io.shuttle.Access;
import io.shuttle.NoWorkerException;
import io.shuttle.ShuttleException;
import io.shuttle.flink.JobRefusedException;
import io.shuttle.flink.Settings;
import io.shuttle.lease.LeaseKeeper;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** What the JobManager knows of the workers, for all its jobs. It learns that by holding a lease with no data. */
final class Workers implements AutoCloseable {
    // All of a job's producers ask at about the same time, and silent workers take seconds to give up on.
    private static final long REFUSAL_HOLDS_NANOS = TimeUnit.SECONDS.toNanos(1);

    final Settings settings;
    final Transport transport = Transport.shared();

    // Guarded by this.
    private Access access;
    private LeaseKeeper keeper;
    private String refusal;
    private long refusalNanos;
    private int turn;

    Workers(Settings settings) {
        this.settings = settings;
    }

    /**
     * Does nothing once it has succeeded: from then on, an outage is for the tasks to wait out.
     *
     * @throws JobRefusedException within seconds, if the settings lead to no worker, or to too few
     */
    synchronized void connect() {
        if (keeper == null && (refusal == null || System.nanoTime() - refusalNanos >= REFUSAL_HOLDS_NANOS)) {
            try {
                access = Access.load(settings.secretFile, settings.tlsCaFile);
                keeper = startKeeper();
            } catch (IOException e) {
                refusal = e.getMessage() + (e instanceof NoWorkerException ? ". See " + Settings.WORKERS + "." : "");
                refusalNanos = System.nanoTime();
            }
        }
        if (keeper == null) {
            throw new JobRefusedException(refusal);
        }
    }

    private LeaseKeeper startKeeper() throws IOException {
        Token token = access.grant(Token.random());
        LeaseKeeper started = LeaseKeeper.start(transport, token, "Flink JobManager", settings.workers);
        int answering = started.answeringWorkers();
        if (answering < settings.replicas) {
            started.close();
            throw new ShuttleException(Settings.REPLICAS + " is " + settings.replicas
                    + ", which needs as many different workers, and " + answering + " answered.");
        }
        return started;
    }

    synchronized Token grant(Token token) {
        connect();
        return access.grant(token);
    }

    /** Workers for a new shuffle. The keeper remembers a list for each number, so the numbers go round. */
    synchronized List<WorkerAddress> choose() {
        turn = (turn + 1) % Limits.SHUFFLE_WORKERS;
        return keeper.place(turn, settings.replicas).workers();
    }

    @Override
    public synchronized void close() {
        if (keeper != null) {
            keeper.close();
        }
    }
}
