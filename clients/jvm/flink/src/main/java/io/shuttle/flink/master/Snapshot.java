package io.shuttle.flink.master;

import io.shuttle.flink.batch.Exchange;
import io.shuttle.flink.batch.LossReports;
import java.io.Serializable;
import java.util.HashMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.ShuffleMasterSnapshot;

/** What Flink's job recovery keeps for the next JobMaster: where the jobs' results are, and so their tokens too. */
final class Snapshot implements ShuffleMasterSnapshot {
    private static final long serialVersionUID = 1;

    final HashMap<JobID, OfJob> jobs = new HashMap<>();

    static final class OfJob implements Serializable {
        private static final long serialVersionUID = 1;

        final long takenMillis = System.currentTimeMillis();
        final LossReports reports;
        final HashMap<IntermediateDataSetID, Exchange> exchanges;

        OfJob(LossReports reports, HashMap<IntermediateDataSetID, Exchange> exchanges) {
            this.reports = reports;
            this.exchanges = exchanges;
        }
    }

    @Override
    public boolean isIncremental() {
        return false;
    }
}
