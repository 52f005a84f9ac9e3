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

/** Flink 1.20 does not say which job a snapshot is for, so each is of all the jobs. */
abstract class SnapshottingMaster implements ShuffleMaster<ShuffleDescriptor> {
    @Override
    public abstract void close() throws IOException;

    abstract ShuffleMasterSnapshot snapshot(Predicate<JobID> wanted);

    abstract void restore(List<ShuffleMasterSnapshot> snapshots);

    @Override
    public void snapshotState(CompletableFuture<ShuffleMasterSnapshot> result, ShuffleMasterSnapshotContext context) {
        result.complete(snapshot(job -> true));
    }

    @Override
    public void restoreState(List<ShuffleMasterSnapshot> snapshots) {
        restore(snapshots);
    }
}
