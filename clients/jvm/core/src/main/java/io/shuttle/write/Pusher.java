package io.shuttle.write;

import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Push;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Status;
import io.shuttle.transport.BufferPool;
import io.shuttle.transport.Link;
import io.shuttle.transport.Links;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Gets each push acknowledged by some worker.
 *
 * <p>A push stays in one list from {@link #send} until its acknowledgement, and nothing else counts what is in flight.
 * Those that are on the wire stand in the order in which they were sent, so a worker's next reply is for the first of
 * them that is at that worker.
 */
final class Pusher implements AutoCloseable {
    private static final int MAX_UNACKNOWLEDGED = 4;
    // After "try the next worker", later pushes pass the worker by for this long.
    private static final long AVOID_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Shuffle shuffle;
    private final Patience patience;
    private final BufferPool buffers;
    private final Links links;
    private final long[] avoidUntilNanos;
    private final List<Pending> pending = new ArrayList<>();

    private long acknowledgedRecords;
    private long lastProgressNanos;

    Pusher(Transport transport, Shuffle shuffle, Patience patience) {
        this.shuffle = shuffle;
        this.patience = patience;
        this.buffers = transport.buffers();
        this.links = new Links(transport, shuffle, Link.Purpose.PUSH, patience);
        this.avoidUntilNanos = new long[shuffle.workerCount()];
        Arrays.fill(avoidUntilNanos, System.nanoTime());
    }

    /** Takes over the push and its buffer, even if it throws. Returns once the push is on the wire. */
    void send(Push push, int home) throws IOException {
        pending.add(new Pending(push, home));
        workUntilAtMost(MAX_UNACKNOWLEDGED);
    }

    /** Waits for every acknowledgement, and returns the number of records in all of them. */
    long drain() throws IOException {
        workUntilAtMost(0);
        return acknowledgedRecords;
    }

    private void workUntilAtMost(int unacknowledged) throws IOException {
        lastProgressNanos = System.nanoTime();
        while (!pending.isEmpty()) {
            Pending unsent = firstUnsent();
            if (unsent != null) {
                transmit(unsent);
            } else if (!receive(pending.get(0).worker, pending.size() > unacknowledged)) {
                return;
            }
            patience.checkCancelled();
            if (System.nanoTime() - lastProgressNanos > patience.timeoutNanos()) {
                throw new ShuttleException(
                        "No Shuttle worker took a push to " + shuffle + " for " + patience + "." + links.lastErrors());
            }
        }
    }

    private void transmit(Pending push) throws IOException {
        chooseWorker(push);
        int worker = push.worker;
        try {
            if (!fitsWindow(push)) {
                receive(worker, true);
                return;
            }
            links.to(worker).connection().send(Kind.PUSH, push.push.meta(), push.push.data());
            push.sent = true;
            pending.remove(push);
            pending.add(push);
        } catch (WorkerException e) {
            connectionFailed(worker, e);
        }
    }

    /** Goes on to the first worker that has not just failed. If all have, it pauses and tries anyway. */
    private void chooseWorker(Pending push) throws IOException {
        for (int step = 0; step < shuffle.workerCount(); step++) {
            int worker = (push.worker + step) % shuffle.workerCount();
            if (!links.to(worker).shouldAvoid() && System.nanoTime() - avoidUntilNanos[worker] >= 0) {
                push.worker = worker;
                return;
            }
        }
        patience.pause(push.failures);
    }

    private boolean fitsWindow(Pending push) throws IOException {
        long bytes = push.push.dataBytes();
        for (Pending other : pending) {
            if (other.sent && other.worker == push.worker) {
                bytes += other.push.dataBytes();
            }
        }
        return firstSentTo(push.worker) == null
                || bytes <= links.to(push.worker).connection().windowBytes();
    }

    /** Handles the worker's next reply or its failure. Returns false if there is neither yet, and it need not wait. */
    private boolean receive(int worker, boolean wait) throws IOException {
        try {
            if (!wait && !links.to(worker).connection().hasReply()) {
                return false;
            }
            handle(firstSentTo(worker), links.to(worker).connection().receive());
        } catch (WorkerException e) {
            connectionFailed(worker, e);
        }
        return true;
    }

    private void handle(Pending push, Reply reply) throws IOException {
        if (reply.status() == Status.OK) {
            pending.remove(push);
            buffers.give(push.push.buffer());
            acknowledgedRecords += push.push.records();
            lastProgressNanos = System.nanoTime();
            avoidUntilNanos[push.worker] = lastProgressNanos;
            return;
        }
        links.to(push.worker).noteError(reply.refusal());
        push.sent = false;
        if (reply.status().action() != Status.Action.RETRY_HERE) {
            avoidUntilNanos[push.worker] = System.nanoTime() + AVOID_NANOS;
            moveOn(push);
        } else if (reply.status() != Status.BUSY) {
            // The worker has done the waiting for BUSY, but not for the others.
            patience.pause(push.failures++);
        }
    }

    private void connectionFailed(int worker, WorkerException failure) {
        boolean retryHere = links.to(worker).failed(failure);
        for (Pending push : pending) {
            if (push.worker == worker) {
                push.sent = false;
                if (!retryHere) {
                    moveOn(push);
                }
            }
        }
    }

    private void moveOn(Pending push) {
        push.worker = (push.worker + 1) % shuffle.workerCount();
        push.failures++;
    }

    private Pending firstUnsent() {
        for (Pending push : pending) {
            if (!push.sent) {
                return push;
            }
        }
        return null;
    }

    private Pending firstSentTo(int worker) {
        for (Pending push : pending) {
            if (push.sent && push.worker == worker) {
                return push;
            }
        }
        return null;
    }

    @Override
    public void close() {
        links.releaseAll();
        for (Pending push : pending) {
            buffers.give(push.push.buffer());
        }
        pending.clear();
    }

    private static final class Pending {
        final Push push;
        int worker;
        boolean sent;
        int failures;

        Pending(Push push, int worker) {
            this.push = push;
            this.worker = worker;
        }
    }
}
