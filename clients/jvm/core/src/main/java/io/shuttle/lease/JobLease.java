package io.shuttle.lease;

import io.shuttle.Cluster;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Link;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The lease of one of several applications in a process, which has one {@link LeaseKeeper} to place the shuffles of
 * all. It starts without waiting, and can be left for another process to take over.
 */
public final class JobLease {
    private final Transport transport;
    private final Token token;
    private final String name;
    private final Cluster cluster;
    private final DroppedShuffles dropped = new DroppedShuffles();

    // Guarded by this, which comes before the lock of any renewer.
    private final Map<WorkerAddress, Renewer> renewers = new HashMap<>();
    private boolean stopped;

    public JobLease(Transport transport, Token token, String name, Cluster cluster) {
        this.transport = transport;
        this.token = token;
        this.name = name;
        this.cluster = cluster;
    }

    /** From now on renews the lease at these workers, and at no others. */
    public synchronized void keepAt(Set<WorkerAddress> workers) {
        if (stopped) {
            return;
        }
        workers.forEach(worker -> renewers.computeIfAbsent(worker, this::startRenewer));
        Set<WorkerAddress> departed = new HashSet<>(renewers.keySet());
        departed.removeAll(workers);
        departed.forEach(worker -> renewers.remove(worker).stop());
    }

    private Renewer startRenewer(WorkerAddress worker) {
        Link link = new Link(transport, worker, token, Link.Purpose.LEASE, Renewer.PATIENCE);
        Renewer renewer = new Renewer(worker, link, name, dropped, cluster);
        renewer.wake();
        return renewer;
    }

    /** Has the workers free a shuffle, soon. Its number, which is not negative, can never be used again. */
    public synchronized void drop(long shuffle) {
        dropped.add(shuffle);
        renewers.values().stream().filter(Renewer::answers).forEach(Renewer::wake);
    }

    /** Has the workers free everything, soon. */
    public void end() {
        dropped.addAll();
        abandon();
    }

    /** Stops renewing. The workers keep the data for one more lease, in which the token's next holder can renew it. */
    public synchronized void abandon() {
        stopped = true;
        renewers.values().forEach(Renewer::stop);
    }

    /** Waits, for seconds at most, until the workers have heard of {@link #end} or {@link #abandon}. */
    public void awaitStop() throws InterruptedException {
        long deadline = System.nanoTime() + Renewer.PATIENCE.workerNanos();
        for (Renewer renewer : allRenewers()) {
            renewer.lastTry.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        }
    }

    private synchronized List<Renewer> allRenewers() {
        return new ArrayList<>(renewers.values());
    }
}
