package io.shuttle.flink.master;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterSnapshot;
import org.apache.flink.runtime.shuffle.ShuffleMasterSnapshotContext;

/** Flink 2 takes a snapshot for each job, and one for the cluster, in which Shuttle has nothing to keep. */
abstract class SnapshottingMaster implements ShuffleMaster<ShuffleDescriptor> {
    @Override
    public abstract void close() throws IOException;

    abstract ShuffleMasterSnapshot snapshot(Predicate<JobID> wanted);

    abstract void restore(List<ShuffleMasterSnapshot> snapshots);

    @Override
    public void snapshotState(CompletableFuture<ShuffleMasterSnapshot> result) {
        result.complete(snapshot(job -> false));
    }

    @Override
    public void snapshotState(
            CompletableFuture<ShuffleMasterSnapshot> result, ShuffleMasterSnapshotContext context, JobID job) {
        result.complete(snapshot(job::equals));
    }

    @Override
    public void restoreState(List<ShuffleMasterSnapshot> snapshots, JobID job) {
        restore(snapshots);
    }
}
