package io.shuttle.transport;

import io.shuttle.Shuffle;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Numbers the workers that one task may use: the shuffle's list, and then the other members once it needs them. */
public final class Roster {
    final Transport transport;
    final Shuffle shuffle;
    private final List<WorkerAddress> workers;

    public Roster(Transport transport, Shuffle shuffle) {
        this.transport = transport;
        this.shuffle = shuffle;
        this.workers = new ArrayList<>(shuffle.workers());
    }

    public int size() {
        return workers.size();
    }

    /** The index of the worker that is this many steps on from a home: round the list, and then the other members. */
    public int after(int home, int steps) {
        return steps < shuffle.workerCount() ? (home + steps) % shuffle.workerCount() : steps;
    }

    /**
     * Adds the current members that it lacks. Their order is the same in all of a shuffle's tasks, so readers soon find
     * what writers put there, and differs between shuffles, so no member takes everyone's overflow.
     */
    public void addMembers() throws InterruptedIOException {
        Set<WorkerAddress> others =
                new LinkedHashSet<>(transport.members().of(shuffle.cluster().names()));
        workers.forEach(others::remove);
        List<WorkerAddress> added = new ArrayList<>(others);
        Collections.rotate(added, shuffle.token().hashCode() + Long.hashCode(shuffle.number()));
        workers.addAll(added.subList(0, Math.min(added.size(), Members.MAX_MEMBERS - workers.size())));
    }

    /** An address that is on no list and has never answered may be no worker at all, and is not worth a wait. */
    public boolean isExpected(int worker) {
        return worker < shuffle.workerCount() || transport.outages.hasAnswered(workers.get(worker));
    }

    WorkerAddress address(int worker) {
        return workers.get(worker);
    }
}
