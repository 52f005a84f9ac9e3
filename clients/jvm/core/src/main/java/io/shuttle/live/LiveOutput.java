package io.shuttle.live;

import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Requests;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Link;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The live streams of one attempt, which exist at one start of one worker. It holds the application's token. */
public final class LiveOutput implements Serializable {
    private static final long serialVersionUID = 1;

    /** A worker may be silent for a quarter of a timeout, and holds a live reply back for a second. */
    private static final Duration HELD_REPLY_ALLOWANCE = Duration.ofSeconds(4);

    final Token token;
    final long shuffle;
    final long attempt;
    final int partitions;
    final WorkerAddress worker;

    private LiveOutput(Shuffle shuffle, long attempt, int partitions, WorkerAddress worker) {
        this.token = shuffle.token();
        this.shuffle = shuffle.number();
        this.attempt = attempt;
        this.partitions = partitions;
        this.worker = worker;
    }

    /**
     * Makes the output at the home of the producer's index, or else at the next of the shuffle's workers that takes it.
     * It asks each once, so give a restarted job a newly placed shuffle. The attempt is never used twice in a shuffle.
     * The worker frees an output that has had neither writer nor reader for a lease, or whose shuffle is dropped.
     */
    public static LiveOutput open(
            Transport transport, Shuffle shuffle, int producer, long attempt, int partitions, Patience patience)
            throws IOException {
        if (partitions < 1 || partitions > Limits.LIVE_PARTITIONS) {
            throw new IllegalArgumentException(
                    "A live output has 1 to " + Limits.LIVE_PARTITIONS + " partitions, not " + partitions);
        }
        List<WorkerAddress> workers = new ArrayList<>(shuffle.workers());
        Collections.rotate(workers, -shuffle.home(producer));
        List<Link> links = new ArrayList<>();
        workers.forEach(
                worker -> links.add(new Link(transport, worker, shuffle.token(), Link.Purpose.LEASE, patience)));
        Set<Link> failing = links.stream().filter(Link::shouldAvoid).collect(Collectors.toSet());
        links.sort(Comparator.comparing(failing::contains));
        List<String> errors = new ArrayList<>();
        for (Link link : links) {
            try {
                link.exchange(
                        connection -> connection.ask(Kind.OPEN, Requests.open(shuffle.number(), attempt, partitions)));
                return new LiveOutput(shuffle, attempt, partitions, link.worker());
            } catch (WorkerException e) {
                errors.add(link.lastError());
            }
        }
        throw new ShuttleException("No Shuttle worker takes a live output: " + String.join(", ", errors));
    }

    static Patience patience(Duration timeout) {
        return new Patience(timeout.plus(HELD_REPLY_ALLOWANCE));
    }

    /** Says what a thread that serves live streams at this worker has met. */
    static IOException failure(WorkerAddress worker, Throwable cause) {
        return new ShuttleException(
                "Live streams at Shuttle worker " + worker + " failed: " + cause.getMessage(), cause);
    }

    Scope scope() {
        return new Scope(token.applicationId(), shuffle);
    }

    @Override
    public String toString() {
        return "attempt " + attempt + " of shuffle " + shuffle + " at " + worker;
    }
}
