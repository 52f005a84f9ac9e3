package io.shuttle.transport;

import io.shuttle.Shuffle;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;

/** One task's links to the workers of a shuffle, by their index, each made when it is first used. */
public final class Links {
    private final Transport transport;
    private final Shuffle shuffle;
    private final Link.Purpose purpose;
    private final Patience patience;
    private final Link[] links;

    public Links(Transport transport, Shuffle shuffle, Link.Purpose purpose, Patience patience) {
        this.transport = transport;
        this.shuffle = shuffle;
        this.purpose = purpose;
        this.patience = patience;
        this.links = new Link[shuffle.workerCount()];
    }

    public Link to(int worker) {
        if (links[worker] == null) {
            links[worker] = new Link(transport, shuffle.worker(worker), shuffle.token(), purpose, patience);
        }
        return links[worker];
    }

    /** A sentence with each worker's last error, to end a message with. It is empty if there were none. */
    public String lastErrors() {
        String errors = Arrays.stream(links)
                .filter(Objects::nonNull)
                .map(Link::lastError)
                .filter(Objects::nonNull)
                .collect(Collectors.joining(", "));
        return errors.isEmpty() ? "" : " Last errors: " + errors;
    }

    public void releaseAll() {
        for (Link link : links) {
            if (link != null) {
                link.release();
            }
        }
    }
}
