package io.shuttle.lease;

import io.shuttle.Cluster;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Link;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * One application's lease at the workers that it is told. It starts without waiting, and can be left for another process
 * to take over. A process with several applications has one for each, and one {@link LeaseKeeper} to place all shuffles.
 */
public final class JobLease {
    private static final long MAX_WAIT_NANOS = 2 * Renewer.PATIENCE.workerNanos();

    private final Transport transport;
    private final Token token;
    private final String name;
    private final Cluster cluster;
    private final DroppedShuffles dropped = new DroppedShuffles();

    // Guarded by this, which comes before the lock of any renewer.
    private final Map<WorkerAddress, Renewer> renewers = new LinkedHashMap<>();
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
    public void awaitStop() {
        awaitAll(renewer -> renewer.lastTry);
    }

    /** An interrupted thread stops waiting, and stays interrupted. */
    void awaitAll(Function<Renewer, CountDownLatch> event) {
        long deadline = System.nanoTime() + MAX_WAIT_NANOS;
        try {
            for (Renewer renewer : allRenewers()) {
                event.apply(renewer).await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    synchronized Renewer renewerAt(WorkerAddress worker) {
        return renewers.get(worker);
    }

    synchronized List<Renewer> allRenewers() {
        return new ArrayList<>(renewers.values());
    }
}
