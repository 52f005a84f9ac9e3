package io.shuttle.flink.batch;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.api.CancelCheckpointMarker;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.partition.ResultPartition;

/** What one attempt writes: records, broadcast records and events, in a random order. */
final class Script {
    static final int BROADCAST = -1;
    static final int EVENT = -2;

    /** The target is a subpartition, or one of the two constants. The id is the step's own in all of a test. */
    record Step(int target, long id, int bytes) {
        /** A length as Flink writes it, then the step, then bytes that follow from its id. */
        ByteBuffer record() {
            byte[] record = new byte[16 + bytes];
            new Random(id).nextBytes(record);
            return ByteBuffer.wrap(record)
                    .putInt(0, 12 + bytes)
                    .putInt(4, target)
                    .putLong(8, id);
        }
    }

    final List<Step> steps = new ArrayList<>();

    Script(Random random, int subpartitions, int length, int largestBytes) {
        double sharedShare = new double[] {0, 0.01, 0.3, 0.95}[random.nextInt(4)];
        // Some subpartitions get nothing.
        int used = 1 + random.nextInt(subpartitions);
        while (steps.size() < length) {
            int shared = random.nextBoolean() ? BROADCAST : EVENT;
            int target = random.nextDouble() < sharedShare ? shared : random.nextInt(used);
            int bytes = random.nextInt(random.nextInt(25) == 0 ? largestBytes : 300);
            steps.add(new Step(target, random.nextLong(), target == EVENT ? 0 : bytes));
        }
    }

    /** An attempt that does not finish has still pushed whatever did not fit its buffer. */
    void play(ResultPartition output, boolean finish) throws IOException {
        try {
            for (Step step : steps) {
                switch (step.target) {
                    case EVENT -> output.broadcastEvent(new CancelCheckpointMarker(step.id), false);
                    case BROADCAST -> output.broadcastRecord(step.record());
                    default -> output.emitRecord(step.record(), step.target);
                }
            }
            if (finish) {
                output.notifyEndOfData(StopMode.DRAIN);
                output.finish();
            }
        } finally {
            output.close();
        }
    }

    /** The steps that are for one subpartition, in their order. */
    static List<Step> seenBy(List<Step> steps, int subpartition) {
        return steps.stream()
                .filter(step -> step.target < 0 || step.target == subpartition)
                .toList();
    }

    long countFor(IndexRange range) {
        return steps.stream()
                .filter(step ->
                        step.target < 0 || (step.target >= range.getStartIndex() && step.target <= range.getEndIndex()))
                .count();
    }
}
