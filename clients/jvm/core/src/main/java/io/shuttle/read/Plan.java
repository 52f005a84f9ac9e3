package io.shuttle.read;

import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Piece;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The pieces to deliver, and which copy of each to fetch. A batch's copy can change; the order never does. A chunk has
 * no other copy, since no two runs are sorted alike.
 */
final class Plan {
    private final Shuffle shuffle;
    private final Locator locator;
    private final List<Piece> pieces = new ArrayList<>();
    private final Set<Piece> lostCopies = new HashSet<>();

    Plan(Shuffle shuffle, Locator locator) {
        this.shuffle = shuffle;
        this.locator = locator;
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

    /** Gives up the copies from {@code first} on that are {@code lost}. Returns one that has no other copy, or null. */
    Piece replaceLost(int first, Predicate<Piece> lost) throws IOException {
        pieces.subList(first, pieces.size()).stream().filter(lost).forEach(lostCopies::add);
        return replace(first, lostCopies::contains, -1);
    }

    /** Prefers other workers' copies from {@code first} on. Returns a piece that only this worker has, or null. */
    Piece avoidWorker(int first, int worker) throws IOException {
        return replace(first, piece -> piece.run().worker() == worker, worker);
    }

    private Piece replace(int first, Predicate<Piece> unwanted, int workerToSkip) throws IOException {
        Map<List<Long>, Integer> wanted = new HashMap<>();
        for (int index = first; index < pieces.size(); index++) {
            Piece piece = pieces.get(index);
            if (unwanted.test(piece)) {
                if (!(piece instanceof Batch)) {
                    return piece;
                }
                wanted.put(identity((Batch) piece), index);
            }
        }
        for (int worker = 0; worker < shuffle.workerCount() && !wanted.isEmpty(); worker++) {
            if (worker != workerToSkip) {
                locator.tryList(worker, copy -> takeIfWanted(copy, wanted));
            }
        }
        return wanted.values().stream().min(Integer::compare).map(pieces::get).orElse(null);
    }

    private void takeIfWanted(Batch copy, Map<List<Long>, Integer> wanted) {
        boolean hasPayload = !copy.run().isSorted() && !lostCopies.contains(copy);
        Integer index = hasPayload ? wanted.remove(identity(copy)) : null;
        if (index != null) {
            pieces.set(index, copy);
        }
    }

    /** With the checksum in it, so that a copy is taken only if it has the bytes that the ledger accepted. */
    private static List<Long> identity(Batch batch) {
        long partition = batch.partition();
        long sequence = batch.description().sequence();
        long checksum = batch.checksum();
        return List.of(partition, batch.attempt(), sequence, checksum);
    }
}
