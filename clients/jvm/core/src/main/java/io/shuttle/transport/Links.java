package io.shuttle.transport;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;

/** One task's links to workers, by their index in its roster, each made when it is first used. */
public final class Links {
    private static final int MAX_QUOTED_ERRORS = 20;

    private final Roster roster;
    private final Link.Purpose purpose;
    private final Patience patience;
    private final List<Link> links = new ArrayList<>();

    public Links(Roster roster, Link.Purpose purpose, Patience patience) {
        this.roster = roster;
        this.purpose = purpose;
        this.patience = patience;
    }

    public Link to(int worker) {
        while (links.size() <= worker) {
            links.add(null);
        }
        if (links.get(worker) == null) {
            Link link = new Link(roster.transport, roster.address(worker), roster.shuffle.token(), purpose, patience);
            link.expected = roster.isExpected(worker);
            links.set(worker, link);
        }
        return links.get(worker);
    }

    /** A sentence with each worker's last error, to end a message with. It is empty if there were none. */
    public String lastErrors() {
        String errors = links.stream()
                .filter(Objects::nonNull)
                .map(Link::lastError)
                .filter(Objects::nonNull)
                .limit(MAX_QUOTED_ERRORS)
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
