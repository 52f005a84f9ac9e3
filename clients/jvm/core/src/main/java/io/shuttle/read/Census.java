package io.shuttle.read;

import io.shuttle.Shuffle;
import io.shuttle.protocol.Ranges;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds out who has written to a partition, for a reader that expects nothing. Unlike a ledger, it proves nothing. */
public final class Census {
    // Writers go to the first worker that takes their push. One that answers a listing may still be full, or draining.
    private static final int WORKERS_ASKED = 3;

    private Census() {}

    /** The attempts with a batch at the first few workers that answer, in the order in which writers try them. */
    public static Set<Long> attempts(Transport transport, Shuffle shuffle, Patience patience, int partition)
            throws IOException {
        Set<Long> attempts = new HashSet<>();
        Sources sources = new Sources(transport, shuffle, patience);
        List<Ranges> ranges = List.of(new Ranges(partition, partition + 1, 0, Integer.MAX_VALUE));
        WorkerListing listing = new WorkerListing(sources, ranges, batch -> attempts.add(batch.attempt()));
        sources.roster.addMembers();
        int answers = 0;
        for (int steps = 0; steps < sources.roster.size() && answers < WORKERS_ASKED; steps++) {
            int worker = sources.roster.after(shuffle.home(partition), steps);
            if (!sources.links.to(worker).shouldAvoid() && listing.tryList(worker, false)) {
                answers++;
            }
        }
        return attempts;
    }
}
