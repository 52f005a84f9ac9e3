package io.shuttle.lease;

import io.shuttle.ShuttleException;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Requests;
import io.shuttle.protocol.Status;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Link;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Renews an application's lease. Each worker has a thread, so that a silent one cannot cost another's lease. */
public final class LeaseKeeper implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LeaseKeeper.class);

    // A worker gets a quarter of this to answer, whatever the tasks' timeout: start-up and shutdown wait for it.
    private static final Patience PATIENCE = new Patience(Duration.ofSeconds(20));
    private static final long MAX_WAIT_NANOS = 2 * PATIENCE.workerNanos();
    private static final int RENEWALS_PER_LEASE = 5;
    private static final long MIN_RENEWAL_MILLIS = 50;
    private static final long MAX_RETRY_MILLIS = 2000;
    private static final List<Map.Entry<Long, Long>> ALL_SHUFFLES = List.of(Map.entry(0L, -1L));

    private final String name;
    private final DroppedShuffles dropped = new DroppedShuffles();
    private final List<Renewer> renewers = new ArrayList<>();
    private final CountDownLatch firstTries;
    private final CountDownLatch lastTries;
    private volatile boolean closed;

    private LeaseKeeper(String name, int workers) {
        this.name = name;
        this.firstTries = new CountDownLatch(workers);
        this.lastTries = new CountDownLatch(workers);
    }

    /**
     * Asks every worker for a lease, and keeps asking until {@link #close}.
     *
     * @throws ShuttleException within seconds, if no worker grants one
     */
    public static LeaseKeeper start(Transport transport, Token token, String name, List<WorkerAddress> workers)
            throws IOException {
        LeaseKeeper keeper = new LeaseKeeper(name, workers.size());
        for (WorkerAddress worker : workers) {
            Link link = new Link(transport, worker, token, Link.Purpose.LEASE, PATIENCE);
            keeper.renewers.add(keeper.new Renewer(worker, link));
        }
        keeper.renewers.forEach(Renewer::start);
        await(keeper.firstTries);
        if (keeper.renewers.stream().allMatch(renewer -> renewer.error != null)) {
            String errors = keeper.renewers.stream()
                    .map(renewer -> renewer.worker + " (" + renewer.error + ")")
                    .collect(Collectors.joining(", "));
            keeper.stop();
            if (Thread.currentThread().isInterrupted()) {
                throw new InterruptedIOException("Interrupted while waiting for the Shuttle workers");
            }
            throw new ShuttleException("No Shuttle worker can be reached. Tried " + errors);
        }
        return keeper;
    }

    /** Has the workers free a shuffle, soon. Its number, which is not negative, can never be used again. */
    public void drop(long shuffle) {
        dropped.add(shuffle);
        renewers.forEach(Renewer::wake);
    }

    /** Has the workers free everything. Those that do not hear of it do so when the lease runs out. */
    @Override
    public void close() {
        stop();
        await(lastTries);
    }

    private void stop() {
        closed = true;
        renewers.forEach(Renewer::wake);
    }

    private static void await(CountDownLatch tries) {
        try {
            tries.await(MAX_WAIT_NANOS, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private final class Renewer {
        private final WorkerAddress worker;
        private final Link link;
        private final Semaphore wakeUps = new Semaphore(0);

        private volatile String error = "no answer yet";
        private boolean warned;
        private long renewalMillis = MAX_RETRY_MILLIS;

        Renewer(WorkerAddress worker, Link link) {
            this.worker = worker;
            this.link = link;
        }

        void start() {
            Thread thread = new Thread(this::run, "shuttle-lease-" + worker);
            thread.setDaemon(true);
            thread.start();
        }

        void wake() {
            wakeUps.release();
        }

        private void run() {
            try {
                renew(dropped.ranges());
                firstTries.countDown();
                while (awaitNextRenewal()) {
                    renew(dropped.ranges());
                }
                renew(ALL_SHUFFLES);
            } catch (InterruptedException e) {
                LOG.warn("Stopped renewing the lease at Shuttle worker {}: the thread was interrupted", worker);
            } finally {
                lastTries.countDown();
            }
        }

        private boolean awaitNextRenewal() throws InterruptedException {
            long millis = error == null ? renewalMillis : Math.min(renewalMillis, MAX_RETRY_MILLIS);
            wakeUps.tryAcquire(millis, TimeUnit.MILLISECONDS);
            wakeUps.drainPermits();
            return !closed;
        }

        private void renew(List<Map.Entry<Long, Long>> ranges) {
            try {
                long leaseMillis = link.exchange(connection -> request(connection, ranges));
                renewalMillis = Math.max(MIN_RENEWAL_MILLIS, leaseMillis / RENEWALS_PER_LEASE);
                if (warned) {
                    LOG.info("Shuttle worker {} answers again", worker);
                }
                error = null;
                warned = false;
            } catch (IOException e) {
                if (!warned) {
                    LOG.warn("Cannot renew the lease at Shuttle worker {}: {}", worker, e.getMessage());
                }
                error = String.valueOf(e.getMessage());
                warned = true;
            }
        }

        /** Sends every range each time, so that a missed drop mends itself. Returns the lease's length. */
        private long request(Connection connection, List<Map.Entry<Long, Long>> ranges) throws IOException {
            Reply reply;
            int first = 0;
            do {
                int end = Math.min(ranges.size(), first + Requests.LEASE_RANGES);
                connection.send(Kind.LEASE, Requests.lease(name, ranges.subList(first, end)));
                reply = connection.receive();
                if (reply.status() != Status.OK) {
                    throw new WorkerException(reply.refusal());
                }
                first = end;
            } while (first < ranges.size());
            return reply.leaseMillis();
        }
    }
}
