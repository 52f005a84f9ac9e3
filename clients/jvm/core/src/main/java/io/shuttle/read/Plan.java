package io.shuttle.read;

import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** The batches to deliver, and which copy of each to fetch. A copy can change; the order never does. */
final class Plan {
    private final Shuffle shuffle;
    private final Locator locator;
    private final List<Batch> batches;
    private final Set<Batch> lostCopies = new HashSet<>();

    Plan(Shuffle shuffle, Locator locator, List<Batch> batches) {
        this.shuffle = shuffle;
        this.locator = locator;
        this.batches = new ArrayList<>(batches);
    }

    int size() {
        return batches.size();
    }

    Batch get(int index) {
        return batches.get(index);
    }

    /** Gives up the copies from {@code first} on that are {@code lost}. Returns one that has no other copy, or null. */
    Batch replaceLost(int first, Predicate<Batch> lost) throws IOException {
        batches.subList(first, batches.size()).stream().filter(lost).forEach(lostCopies::add);
        return replace(first, lostCopies::contains, -1);
    }

    /** Prefers other workers' copies from {@code first} on. Returns a batch that only this worker has, or null. */
    Batch avoidWorker(int first, int worker) throws IOException {
        return replace(first, batch -> batch.run().worker() == worker, worker);
    }

    private Batch replace(int first, Predicate<Batch> unwanted, int workerToSkip) throws IOException {
        Map<List<Long>, Integer> wanted = new HashMap<>();
        for (int index = first; index < batches.size(); index++) {
            if (unwanted.test(batches.get(index))) {
                wanted.put(identity(batches.get(index)), index);
            }
        }
        for (int worker = 0; worker < shuffle.workerCount() && !wanted.isEmpty(); worker++) {
            if (worker != workerToSkip) {
                locator.tryList(worker, copy -> takeIfWanted(copy, wanted));
            }
        }
        return wanted.values().stream().min(Integer::compare).map(batches::get).orElse(null);
    }

    private void takeIfWanted(Batch copy, Map<List<Long>, Integer> wanted) {
        Integer index = lostCopies.contains(copy) ? null : wanted.remove(identity(copy));
        if (index != null) {
            batches.set(index, copy);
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
