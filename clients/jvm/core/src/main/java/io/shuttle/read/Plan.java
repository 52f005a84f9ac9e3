package io.shuttle.read;

import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Piece;
import io.shuttle.protocol.Run;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The pieces to deliver, and which copy of each to read. A batch's copy can change; the order never does. A chunk has
 * no other copy, since no two runs are sorted alike, but its run can be followed to shared storage or another worker.
 */
final class Plan {
    private final Locator locator;
    private final Routes routes;
    private final List<Piece> pieces = new ArrayList<>();

    Plan(Locator locator, Routes routes) {
        this.locator = locator;
        this.routes = routes;
    }

    void add(List<? extends Piece> more) {
        pieces.addAll(more);
    }

    int size() {
        return pieces.size();
    }

    Piece get(int index) {
        return pieces.get(index);
    }

    /**
     * Finds a way to each piece from {@code first} on that has none left. Returns one for which there is none, or null.
     *
     * @param workerToAvoid one that is out of reach, or {@link Run#NO_WORKER}
     */
    Piece reroute(int first, int workerToAvoid) throws IOException {
        Stranded stranded = new Stranded(workerToAvoid);
        for (int index = first; index < pieces.size(); index++) {
            if (!routes.canReach(pieces.get(index).run(), workerToAvoid)) {
                stranded.add(index);
            }
        }
        if (!stranded.isEmpty()) {
            Search search = new Search(locator.sources, locator.ledger.ranges(), stranded::offer, stranded::isEmpty);
            if (workerToAvoid != Run.NO_WORKER) {
                search.leaveOut(workerToAvoid);
            }
            search.lookEverywhere(
                    locator.sources.shuffle.home(stranded.first().run().partition()));
            // Whoever names a worker to avoid is already waiting for that one, and will ask again.
            search.awaitWorkers(workerToAvoid == Run.NO_WORKER ? locator.sources.patience.workerNanos() : 0);
        }
        return stranded.isEmpty() ? null : stranded.first();
    }

    /** With the checksum in it, so that a copy is taken only if it has the bytes that the ledger accepted. */
    private static List<Long> identity(Batch batch) {
        long partition = batch.partition();
        long sequence = batch.description().sequence();
        long checksum = batch.checksum();
        return List.of(partition, batch.attempt(), sequence, checksum);
    }

    /** The pieces that cannot be reached, while a search offers it what it finds. */
    private final class Stranded {
        private final int workerToAvoid;
        private final BitSet indexes = new BitSet();
        private final Map<Run, List<Integer>> byRun = new HashMap<>();
        private final Map<List<Long>, Integer> byIdentity = new HashMap<>();

        Stranded(int workerToAvoid) {
            this.workerToAvoid = workerToAvoid;
        }

        void add(int index) {
            Piece piece = pieces.get(index);
            indexes.set(index);
            byRun.computeIfAbsent(piece.run(), run -> new ArrayList<>()).add(index);
            if (piece instanceof Batch) {
                byIdentity.put(identity((Batch) piece), index);
            }
        }

        boolean isEmpty() {
            return indexes.isEmpty();
        }

        Piece first() {
            return pieces.get(indexes.nextSetBit(0));
        }

        void offer(Batch copy) {
            if (routes.canReach(copy.run(), workerToAvoid)) {
                follow(copy.run());
                takeIfWanted(copy);
            }
        }

        private void follow(Run found) {
            for (int index : byRun.getOrDefault(found, List.of())) {
                if (indexes.get(index)) {
                    pieces.get(index).run().follow(found);
                    indexes.clear(index);
                }
            }
            byRun.remove(found);
        }

        private void takeIfWanted(Batch copy) {
            Integer index = copy.run().isSorted() ? null : byIdentity.remove(identity(copy));
            if (index != null && indexes.get(index)) {
                pieces.set(index, copy);
                indexes.clear(index);
            }
        }
    }
}
