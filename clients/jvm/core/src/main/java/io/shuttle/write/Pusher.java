package io.shuttle.write;

import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Push;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Status;
import io.shuttle.transport.BufferPool;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Link;
import io.shuttle.transport.Links;
import io.shuttle.transport.Oversized;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Roster;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerException;
import io.shuttle.write.Delivery.State;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Gets each push acknowledged by as many different workers as the shuffle has replicas.
 *
 * <p>A delivery stays in one list from {@link #send} until its acknowledgement, and nothing else counts what is in
 * flight. Those that are on the wire stand in the order in which they were sent, so a worker's next reply is for the
 * first of them that is at that worker.
 */
final class Pusher implements AutoCloseable {
    static final int MAX_UNACKNOWLEDGED = 4;

    // After "try the next worker", later pushes pass the worker by for this long.
    private static final long AVOID_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Shuffle shuffle;
    private final Patience patience;
    private final BufferPool buffers;
    private final Oversized oversized;
    private final Roster roster;
    private final Links links;
    private final Map<Integer, Long> avoidUntilNanos = new HashMap<>();
    private final List<Delivery> pending = new ArrayList<>();
    private long acknowledgedRecords;
    private long lastProgressNanos;

    Pusher(Transport transport, Shuffle shuffle, Patience patience) {
        this.shuffle = shuffle;
        this.patience = patience;
        this.buffers = transport.buffers();
        this.oversized = transport.oversized(shuffle);
        this.roster = new Roster(transport, shuffle);
        this.links = new Links(roster, Link.Purpose.PUSH, patience);
    }

    /** Takes over the push and its buffer, even if it throws. Returns once the push is on the wire. */
    void send(Push push, int home) throws IOException {
        pending.addAll(Delivery.of(push, home, shuffle.replicas()));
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
            Delivery unsent = first(delivery -> delivery.state == State.UNSENT);
            if (unsent != null) {
                transmit(unsent);
            } else if (!receive(pending.get(0).worker, pendingPushes().size() > unacknowledged)) {
                return;
            }
            patience.checkCancelled();
            if (System.nanoTime() - lastProgressNanos > patience.timeoutNanos()) {
                String who = shuffle.replicas() == 1
                        ? "No Shuttle worker"
                        : "Fewer than " + shuffle.replicas() + " Shuttle workers";
                throw new ShuttleException(
                        who + " took a push to " + shuffle + " for " + patience + "." + links.lastErrors());
            }
        }
    }

    private void transmit(Delivery delivery) throws IOException {
        if (!chooseWorker(delivery)) {
            return;
        }
        int worker = delivery.worker;
        try {
            Connection connection = links.to(worker).connection();
            if (delivery.hasCopyAtId(connection.workerId())) {
                links.to(worker).noteError("it is another address of a worker that has a copy");
                passBy(delivery);
            } else if (fitsWindow(delivery, connection)) {
                write(delivery, connection);
            } else {
                receive(worker, true);
            }
        } catch (WorkerException e) {
            connectionFailed(worker, e);
        }
    }

    private void write(Delivery delivery, Connection connection) throws IOException {
        connection.send(Kind.PUSH, delivery.push.meta(), delivery.push.data());
        delivery.state = State.SENT;
        delivery.workerId = connection.workerId();
        pending.remove(delivery);
        pending.add(delivery);
    }

    /**
     * Goes on to the first worker that has no copy and has not just failed. If all have just failed, it pauses and
     * takes one anyway. Returns false if all have a copy.
     */
    private boolean chooseWorker(Delivery delivery) throws IOException {
        if (advance(delivery, worker -> !shouldAvoid(worker))) {
            return true;
        }
        patience.pause(delivery.failures++);
        return advance(delivery, worker -> true);
    }

    /** Goes round once at most. */
    private boolean advance(Delivery delivery, Predicate<Integer> willing) throws IOException {
        for (int tried = 0; tried < roster.size(); tried++) {
            if (!delivery.hasCopyAt(delivery.worker) && willing.test(delivery.worker)) {
                return true;
            }
            step(delivery);
        }
        return false;
    }

    private void step(Delivery delivery) throws IOException {
        if (++delivery.steps == shuffle.workerCount()) {
            roster.addMembers();
        }
        delivery.steps %= roster.size();
        delivery.worker = roster.after(delivery.home, delivery.steps);
    }

    private boolean shouldAvoid(int worker) {
        Long until = avoidUntilNanos.get(worker);
        return links.to(worker).shouldAvoid() || (until != null && System.nanoTime() - until < 0);
    }

    private boolean fitsWindow(Delivery delivery, Connection connection) {
        long bytes = delivery.push.dataBytes();
        boolean alone = true;
        for (Delivery other : pending) {
            if (other.isOnTheWireTo(delivery.worker)) {
                bytes += other.push.dataBytes();
                alone = false;
            }
        }
        return alone || bytes <= connection.windowBytes();
    }

    /** Handles the worker's next reply or its failure. Returns false if there is neither yet, and it need not wait. */
    private boolean receive(int worker, boolean wait) throws IOException {
        try {
            if (!wait && !links.to(worker).connection().hasReply()) {
                return false;
            }
            handle(
                    first(delivery -> delivery.isOnTheWireTo(worker)),
                    links.to(worker).connection().receive());
        } catch (WorkerException e) {
            connectionFailed(worker, e);
        }
        return true;
    }

    private void handle(Delivery delivery, Reply reply) throws IOException {
        if (reply.status() == Status.OK) {
            oversized.add(reply.oversizedPartitions());
            acknowledge(delivery);
            return;
        }
        links.to(delivery.worker).noteError(reply.refusal());
        delivery.state = State.UNSENT;
        if (reply.status().action() != Status.Action.RETRY_HERE) {
            passBy(delivery);
        } else if (reply.status() != Status.BUSY) {
            // The worker has done the waiting for BUSY, but not for the others.
            patience.pause(delivery.failures++);
        }
    }

    private void acknowledge(Delivery delivery) {
        pending.remove(delivery);
        delivery.state = State.ACKNOWLEDGED;
        lastProgressNanos = System.nanoTime();
        avoidUntilNanos.remove(delivery.worker);
        if (delivery.allCopiesAreAcknowledged()) {
            buffers.give(delivery.push.buffer());
            acknowledgedRecords += delivery.push.records();
        }
    }

    private void connectionFailed(int worker, WorkerException failure) throws IOException {
        boolean retryHere = links.to(worker).failed(failure);
        for (Delivery delivery : pending) {
            if (delivery.worker == worker) {
                delivery.state = State.UNSENT;
                if (!retryHere) {
                    moveOn(delivery);
                }
            }
        }
    }

    private void passBy(Delivery delivery) throws IOException {
        avoidUntilNanos.put(delivery.worker, System.nanoTime() + AVOID_NANOS);
        moveOn(delivery);
    }

    private void moveOn(Delivery delivery) throws IOException {
        delivery.failures++;
        step(delivery);
    }

    private Delivery first(Predicate<Delivery> condition) {
        return pending.stream().filter(condition).findFirst().orElse(null);
    }

    private Set<Push> pendingPushes() {
        return pending.stream().map(delivery -> delivery.push).collect(Collectors.toSet());
    }

    @Override
    public void close() {
        links.releaseAll();
        pendingPushes().forEach(push -> buffers.give(push.buffer()));
        pending.clear();
    }
}
