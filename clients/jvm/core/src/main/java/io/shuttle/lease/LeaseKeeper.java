package io.shuttle.lease;

import io.shuttle.Cluster;
import io.shuttle.NoWorkerException;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Threads;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Keeps an application's lease at the members as they come and go, and places its shuffles among them. A member that
 * has left its name keeps the lease for as long as a live shuffle lists it.
 */
public final class LeaseKeeper implements AutoCloseable {
    private static final int MAX_QUOTED_ERRORS = 20;
    private static final ScheduledThreadPoolExecutor REFRESHES = Threads.pool("shuttle-members", 1);

    private final Transport transport;
    private final Token token;
    private final Cluster cluster;
    private final JobLease lease;

    // Guarded by this, which comes before the lock of the lease.
    private final Map<Long, List<WorkerAddress>> liveLists = new HashMap<>();
    private List<WorkerAddress> members = List.of();
    private boolean closed;

    private LeaseKeeper(Transport transport, Token token, String name, List<WorkerAddress> names) {
        this.transport = transport;
        this.token = token;
        this.cluster = new Cluster(names);
        this.lease = new JobLease(transport, token, name, cluster);
    }

    /**
     * Asks every address of the names for a lease, and keeps asking until {@link #close}.
     *
     * @throws NoWorkerException within seconds, if no worker grants one
     */
    public static LeaseKeeper start(Transport transport, Token token, String name, List<WorkerAddress> names)
            throws IOException {
        LeaseKeeper keeper = new LeaseKeeper(transport, token, name, names);
        keeper.update(transport.members().of(names));
        keeper.lease.awaitAll(renewer -> renewer.firstTry);
        if (keeper.answeringWorkers() == 0) {
            String errors = keeper.errors();
            boolean refused = keeper.lease.allRenewers().stream().anyMatch(renewer -> renewer.refused);
            keeper.stop();
            Renewer.PATIENCE.checkCancelled();
            throw new NoWorkerException(errors, refused);
        }
        keeper.scheduleRefresh();
        return keeper;
    }

    /** How many different workers answered when they were last asked. */
    public synchronized int answeringWorkers() {
        return workers(Renewer::answers).size();
    }

    /** Picks the workers of a new shuffle. If none seems to take pushes, its writers will wait for one that does. */
    public synchronized Shuffle place(long number, int replicas) {
        List<Renewer> candidates = workers(Renewer::takesPushes);
        if (candidates.isEmpty()) {
            candidates = workers(renewer -> renewer.workerId != 0);
        }
        if (candidates.isEmpty()) {
            candidates = workers(renewer -> true);
        }
        List<WorkerAddress> list =
                Choice.of(candidates, renewer -> renewer.load, number, ThreadLocalRandom.current()).stream()
                        .map(renewer -> renewer.worker)
                        .collect(Collectors.toList());
        liveLists.put(number, list);
        return new Shuffle(token, number, list, replicas, cluster);
    }

    /** Has the workers free a shuffle, soon. Its number, which is not negative, can never be used again. */
    public synchronized void drop(long shuffle) {
        liveLists.remove(shuffle);
        lease.drop(shuffle);
    }

    /** Has the workers free everything. Those that do not hear of it do so when the lease runs out. */
    @Override
    public void close() {
        stop();
        lease.awaitStop();
    }

    private synchronized void stop() {
        closed = true;
        lease.end();
    }

    /** The members that meet the condition, with one address for each worker. */
    private List<Renewer> workers(Predicate<Renewer> condition) {
        Set<Long> ids = new HashSet<>();
        List<Renewer> workers = new ArrayList<>();
        for (WorkerAddress member : members) {
            Renewer renewer = lease.renewerAt(member);
            if (condition.test(renewer) && (renewer.workerId == 0 || ids.add(renewer.workerId))) {
                workers.add(renewer);
            }
        }
        return workers;
    }

    private synchronized void scheduleRefresh() {
        if (!closed) {
            REFRESHES.schedule(this::refresh, transport.members().interval().toNanos(), TimeUnit.NANOSECONDS);
        }
    }

    private void refresh() {
        try {
            update(transport.members().of(cluster.names()));
        } catch (InterruptedIOException e) {
            // The last members stay, as after any look-up that fails.
        } finally {
            scheduleRefresh();
        }
    }

    private synchronized void update(List<WorkerAddress> current) {
        if (closed || current.isEmpty()) {
            return;
        }
        members = current;
        Set<WorkerAddress> holders = new LinkedHashSet<>(members);
        liveLists.values().forEach(holders::addAll);
        lease.keepAt(holders);
    }

    private synchronized String errors() {
        List<String> errors = new ArrayList<>();
        for (WorkerAddress configured : cluster.names()) {
            if (!transport.members().isKnown(configured)) {
                errors.add(configured + " (unknown host)");
            }
        }
        lease.allRenewers().forEach(renewer -> errors.add(renewer.worker + " (" + renewer.error + ")"));
        return errors.stream().limit(MAX_QUOTED_ERRORS).collect(Collectors.joining(", "));
    }
}
