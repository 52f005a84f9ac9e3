package io.shuttle.flink.batch;

import io.shuttle.protocol.Batch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Puts a gate's batches in the order in which each producer wrote them, and otherwise leaves them in the order that
 * reads best.
 *
 * <p>A phase of a producer is its data batches of one position, and then its shared batches up to the next position at
 * which it has data for this gate. Most producers have just the phase 0: all their data, and then their final events.
 */
final class ProducerOrder {
    private ProducerOrder() {}

    /** The batches come with each stream in sequence, and with nothing inside a record that spans several. */
    static List<Batch> of(List<Batch> batches) {
        Map<Long, TreeSet<Integer>> phasesByAttempt = new HashMap<>();
        Map<Long, List<Batch>> steps = new TreeMap<>();
        for (Batch batch : batches) {
            TreeSet<Integer> phases = phasesByAttempt.computeIfAbsent(batch.attempt(), attempt -> new TreeSet<>());
            if (!Exchange.isShared(batch.partition()) && batch.description().rawBytes() > 0) {
                int position = batch.description().records();
                phases.add(position);
                steps.computeIfAbsent(2L * position, step -> new ArrayList<>()).add(batch);
            }
        }
        for (Batch batch : batches) {
            if (Exchange.isShared(batch.partition())) {
                Integer phase = phasesByAttempt
                        .get(batch.attempt())
                        .floor(batch.description().sequence());
                steps.computeIfAbsent(phase == null ? -1 : 2L * phase + 1, step -> new ArrayList<>())
                        .add(batch);
            }
        }
        List<Batch> ordered = new ArrayList<>(batches.size());
        steps.values().forEach(ordered::addAll);
        return ordered;
    }
}
