package io.shuttle.read;

import io.shuttle.protocol.Batch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The accepted batches of one expected stream. Streams are equal when their partition and attempt are. */
final class Stream {
    final int partition;
    final long attempt;

    // Sequences from 0 with no gap, and those that wait beyond a gap. Most streams have one batch and no gap.
    private final List<Batch> inOrder = new ArrayList<>(1);
    private Map<Integer, Batch> beyondGap;
    private long lastSequence = Long.MAX_VALUE;

    Stream(int partition, long attempt) {
        this.partition = partition;
        this.attempt = attempt;
    }

    /** Returns false for a second copy. */
    boolean accept(Batch batch) {
        int sequence = batch.description().sequence();
        if (sequence == inOrder.size()) {
            for (Batch next = batch; next != null; next = takeBeyondGap(inOrder.size())) {
                inOrder.add(next);
            }
        } else if (Integer.compareUnsigned(sequence, inOrder.size()) < 0 || !putBeyondGap(sequence, batch)) {
            return false;
        }
        if (batch.description().isLast()) {
            lastSequence = Math.min(lastSequence, Integer.toUnsignedLong(sequence));
        }
        return true;
    }

    private Batch takeBeyondGap(int sequence) {
        return beyondGap == null ? null : beyondGap.remove(sequence);
    }

    private boolean putBeyondGap(int sequence, Batch batch) {
        if (beyondGap == null) {
            beyondGap = new HashMap<>();
        }
        return beyondGap.putIfAbsent(sequence, batch) == null;
    }

    boolean isComplete() {
        return inOrder.size() - 1 == lastSequence && (beyondGap == null || beyondGap.isEmpty());
    }

    /** The batches of a complete stream, by sequence. */
    List<Batch> batches() {
        return inOrder;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Stream
                && partition == ((Stream) other).partition
                && attempt == ((Stream) other).attempt;
    }

    @Override
    public int hashCode() {
        // Both are small and dense, so a small multiplier would make many streams collide.
        return partition * 0x9E3779B1 + Long.hashCode(attempt);
    }
}
