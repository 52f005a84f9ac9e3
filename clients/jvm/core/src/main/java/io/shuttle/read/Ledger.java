package io.shuttle.read;

import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Ranges;
import io.shuttle.protocol.Run;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The reader's proof that it has every expected batch exactly once. It does no I/O.
 *
 * <p>The engine names the streams to expect. The ledger accepts the first copy of each of their batches and ignores
 * all else: losing attempts, repeated pushes, other maps. It is complete when every stream has a LAST batch, every
 * sequence before that, and none after.
 */
public final class Ledger {
    private final Map<Stream, Stream> streams = new LinkedHashMap<>();
    private final List<Batch> accepted = new ArrayList<>();
    private final Map<Run, Long> bytesBySharedRun = new HashMap<>();

    // For each group, the smallest ranges that hold its streams, which are what a listing asks for.
    private final List<Ranges> groups = new ArrayList<>();
    private boolean groupIsOpen;
    private boolean inMapOrder;

    /** Expects the stream that a winning attempt of this map wrote to the partition. */
    public void expect(int partition, long attempt, int map) {
        Stream stream = new Stream(partition, attempt);
        streams.putIfAbsent(stream, stream);
        Ranges added = new Ranges(partition, partition + 1, map, map + 1);
        groups.add(groupIsOpen ? union(groups.remove(groups.size() - 1), added) : added);
        groupIsOpen = true;
    }

    /** Has the streams that are expected from now on listed apart, so that the partitions in between are not listed. */
    public void beginGroup() {
        groupIsOpen = false;
    }

    private static Ranges union(Ranges one, Ranges other) {
        return new Ranges(
                Math.min(one.firstPartition, other.firstPartition),
                Math.max(one.endPartition, other.endPartition),
                Math.min(one.firstMap, other.firstMap),
                Math.max(one.endMap, other.endMap));
    }

    void offer(Batch batch) {
        Stream stream = streamOf(batch);
        if (stream != null && stream.accept(batch)) {
            accepted.add(batch);
            if (batch.run().location() != null) {
                bytesBySharedRun.merge(batch.run(), (long) batch.storedBytes(), Long::sum);
            }
        }
    }

    List<Ranges> ranges() {
        return groups;
    }

    /** About how much is wanted of a run that was listed with a location. Any other counts as large. */
    long wantedBytes(Run run) {
        return bytesBySharedRun.getOrDefault(run, Long.MAX_VALUE);
    }

    /** For a complete ledger, and any copy of one of its batches. */
    Batch acceptedCopyOf(Batch batch) {
        return streamOf(batch).batches().get(batch.description().sequence());
    }

    /** A ledger that expects the same, and has accepted nothing. */
    Ledger blankCopy() {
        Ledger copy = new Ledger();
        for (Stream stream : streams.values()) {
            Stream blank = new Stream(stream.partition, stream.attempt);
            copy.streams.put(blank, blank);
        }
        copy.groups.addAll(groups);
        return copy;
    }

    /** Returns null if none was accepted in this run. */
    Batch firstAcceptedIn(Run run) {
        return accepted.stream()
                .filter(batch -> batch.run().equals(run))
                .findFirst()
                .orElse(null);
    }

    Collection<Stream> streams() {
        return streams.values();
    }

    /** Returns null if the ledger is complete. */
    Stream firstIncomplete() {
        for (Stream stream : streams.values()) {
            if (!stream.isComplete()) {
                return stream;
            }
        }
        return null;
    }

    /**
     * The batches of a complete ledger, as near to the order listed as two rules allow: each stream is in sequence,
     * and nothing comes between a CONTINUED batch and the next of its stream.
     */
    List<Batch> deliveryOrder() {
        List<Batch> order = new ArrayList<>(accepted.size());
        Map<Stream, Integer> nextSequences = new HashMap<>();
        Set<Batch> passed = Collections.newSetFromMap(new IdentityHashMap<>());
        for (Batch batch : accepted) {
            Stream stream = streamOf(batch);
            int next = nextSequences.getOrDefault(stream, 0);
            if (batch.description().sequence() != next) {
                passed.add(batch);
                continue;
            }
            List<Batch> batches = stream.batches();
            boolean continued;
            do {
                order.add(batches.get(next));
                continued = batches.get(next).description().isContinued();
                next++;
            } while (next < batches.size() && (continued || passed.contains(batches.get(next))));
            nextSequences.put(stream, next);
        }
        if (inMapOrder) {
            // The sort is stable, so each stream keeps its order.
            order.sort(Comparator.comparingInt(Batch::map));
        }
        return order;
    }

    /** Has one partition's batches delivered map by map, at the price of reading files out of order. */
    public void deliverInMapOrder() {
        inMapOrder = true;
    }

    private Stream streamOf(Batch batch) {
        return streams.get(new Stream(batch.partition(), batch.attempt()));
    }
}
