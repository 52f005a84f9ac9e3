package io.shuttle.lease;

import io.shuttle.Cluster;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Requests;
import io.shuttle.transport.Connection;
import io.shuttle.transport.DeniedException;
import io.shuttle.transport.Link;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Threads;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Renews the lease at one member, and keeps what the member last said. It has one request on its way at most. */
final class Renewer {
    /** A worker gets a quarter of this to answer, whatever the tasks' timeout: start-up and shutdown wait for it. */
    static final Patience PATIENCE = new Patience(Duration.ofSeconds(20));

    private static final Logger LOG = LoggerFactory.getLogger(Renewer.class);
    private static final int RENEWALS_PER_LEASE = 5;
    private static final long MIN_RENEWAL_MILLIS = 50;
    private static final long MAX_RENEWAL_MILLIS = 10_000;
    private static final long MAX_RETRY_MILLIS = 2000;

    // Members that are failing have threads of their own, so that their silence cannot cost the others' leases.
    private static final ScheduledThreadPoolExecutor ANSWERING = Threads.pool("shuttle-lease", 32);
    private static final ScheduledThreadPoolExecutor FAILING = Threads.pool("shuttle-lease-retry", 8);

    final WorkerAddress worker;
    final CountDownLatch firstTry = new CountDownLatch(1);
    final CountDownLatch lastTry = new CountDownLatch(1);

    /** What went wrong last time, or null if the member answered. */
    volatile String error = "no answer yet";

    /** Whether that was a disagreement on the secret or on TLS. */
    volatile boolean refused;

    /** 0 until the member has answered. */
    volatile long workerId;

    volatile long load;

    private final Link link;
    private final String name;
    private final DroppedShuffles dropped;
    private final Cluster cluster;
    private volatile long renewalMillis = MAX_RETRY_MILLIS;
    private volatile boolean failing;

    // Guarded by this.
    private Future<?> next;
    private boolean running;
    private boolean woken;
    private boolean stopping;

    Renewer(WorkerAddress worker, Link link, String name, DroppedShuffles dropped, Cluster cluster) {
        this.worker = worker;
        this.link = link;
        this.name = name;
        this.dropped = dropped;
        this.cluster = cluster;
    }

    boolean answers() {
        return error == null;
    }

    boolean takesPushes() {
        return answers() && load != Reply.TAKES_NO_PUSHES;
    }

    /** Renews as soon as it can, and from then on by itself. */
    synchronized void wake() {
        woken = true;
        if (!running) {
            schedule(0);
        }
    }

    /** Renews once more, so that the member hears of all that has been dropped. */
    synchronized void stop() {
        stopping = true;
        wake();
    }

    private void schedule(long millis) {
        if (next != null) {
            next.cancel(false);
        }
        next = (failing ? FAILING : ANSWERING).schedule(this::run, millis, TimeUnit.MILLISECONDS);
    }

    private void run() {
        if (begin()) {
            try {
                renew();
            } finally {
                firstTry.countDown();
                end();
            }
        }
    }

    /** A turn that was cancelled too late may find another running. */
    private synchronized boolean begin() {
        if (running || lastTry.getCount() == 0) {
            return false;
        }
        running = true;
        woken = false;
        return true;
    }

    private synchronized void end() {
        running = false;
        if (woken) {
            schedule(0);
        } else if (stopping) {
            lastTry.countDown();
        } else {
            schedule(failing ? Math.min(renewalMillis, MAX_RETRY_MILLIS) : renewalMillis);
        }
    }

    private void renew() {
        try {
            Reply reply = link.exchange(this::request);
            long share = reply.leaseMillis() / RENEWALS_PER_LEASE;
            renewalMillis = Math.max(MIN_RENEWAL_MILLIS, Math.min(MAX_RENEWAL_MILLIS, share));
            load = reply.load();
            if (failing) {
                LOG.info("Shuttle worker {} answers again", worker);
            }
            refused = false;
            error = null;
        } catch (IOException e) {
            if (!failing) {
                LOG.warn("Cannot renew the lease at Shuttle worker {}: {}", worker, e.getMessage());
            }
            refused = isRefusal(e);
            error = String.valueOf(e.getMessage());
        }
        failing = !answers();
    }

    private static boolean isRefusal(IOException failure) {
        return failure instanceof DeniedException
                || (failure instanceof WorkerException && ((WorkerException) failure).isFailedHandshake());
    }

    /** Sends every range each time, so that a missed drop mends itself. */
    private Reply request(Connection connection) throws IOException {
        workerId = connection.workerId();
        cluster.noteDirectory(connection.directory());
        List<Map.Entry<Long, Long>> ranges = dropped.ranges();
        Reply reply;
        int first = 0;
        do {
            int end = Math.min(ranges.size(), first + Requests.LEASE_RANGES);
            reply = connection.ask(Kind.LEASE, Requests.lease(name, ranges.subList(first, end)));
            first = end;
        } while (first < ranges.size());
        return reply;
    }
}
