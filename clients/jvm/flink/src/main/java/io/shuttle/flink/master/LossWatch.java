package io.shuttle.flink.master;

import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks once for a job's {@link io.shuttle.flink.batch.LossReports}, and answers them when Flink has been told. */
final class LossWatch {
    private static final Logger LOG = LoggerFactory.getLogger(LossWatch.class);
    private static final Patience PATIENCE = new Patience(Duration.ofSeconds(8));

    private LossWatch() {}

    static void look(Transport transport, JobShuffleContext job, BlockingResults results)
            throws IOException, InterruptedException, ExecutionException, TimeoutException {
        Set<Long> lost = results.reports.unanswered(transport, PATIENCE);
        List<ResultPartitionID> disowned = results.disown(lost);
        if (!disowned.isEmpty()) {
            LOG.warn(
                    "Shuttle has lost data of job {}, so Flink will compute again those of {} outputs that it still needs",
                    job.getJobId(),
                    disowned.size());
            MainThread.of(job)
                    .stopTrackingAndReleasePartitions(disowned)
                    .get(PATIENCE.timeoutNanos(), TimeUnit.NANOSECONDS);
        }
        for (long attempt : lost) {
            results.reports.answer(transport, PATIENCE, attempt);
        }
    }
}
