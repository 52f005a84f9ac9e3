package io.shuttle.flink.batch;

import io.shuttle.Shuffle;
import io.shuttle.protocol.Limits;
import java.io.Serializable;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;

/**
 * Where the streams of one blocking result are.
 *
 * <pre>
 * partition   0 to 15: shared streams | 16: summaries | from 17: data streams
 * </pre>
 */
public final class Exchange implements Serializable {
    static final int SUMMARY_PARTITION = Limits.SHUFFLE_WORKERS;

    private static final long serialVersionUID = 1;

    public final Shuffle shuffle;

    /** Where consumers tell the master of lost data. */
    final LossReports reports;

    /** Whether each attempt ends with a {@link Summaries summary}. */
    final boolean summarized;

    // On a pointwise or broadcast edge all producers use the same few subpartitions, and would load the same worker.
    private final boolean spread;

    public Exchange(Shuffle shuffle, PartitionDescriptor result, LossReports reports, boolean summarized) {
        this.shuffle = shuffle;
        this.reports = reports;
        this.summarized = summarized;
        this.spread = result.isBroadcast() || !result.isAllToAllDistribution();
    }

    int sharedPartition(int map) {
        return spread ? map % SUMMARY_PARTITION : 0;
    }

    int dataPartition(int map, int subpartition) {
        return SUMMARY_PARTITION + 1 + (spread ? map : 0) + subpartition;
    }

    static boolean isShared(int partition) {
        return partition < SUMMARY_PARTITION;
    }
}
