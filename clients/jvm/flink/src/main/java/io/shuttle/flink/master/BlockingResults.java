package io.shuttle.flink.master;

import io.shuttle.flink.batch.BatchDescriptor;
import io.shuttle.flink.batch.Exchange;
import io.shuttle.flink.batch.LossReports;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;

/**
 * One job's blocking results, and the attempts in each that Flink may still read.
 *
 * <p>A result is freed when Flink has released all its attempts. Flink does not release one that failed, or say that it
 * did, so a result that has one stays until the job ends.
 */
final class BlockingResults {
    final LossReports reports;

    private final JobID job;
    private final Application application;
    private final boolean summarized;

    // Guarded by this.
    private final Map<IntermediateDataSetID, Result> results = new HashMap<>();

    private static final class Result {
        final Exchange exchange;
        final Map<Long, ResultPartitionID> attempts = new HashMap<>();

        // Flink will never release these, and consumers that are running may yet read them.
        final Set<Long> disowned = new HashSet<>();

        Result(Exchange exchange) {
            this.exchange = exchange;
        }
    }

    BlockingResults(JobID job, Application application, LossReports reports, boolean summarized) {
        this.job = job;
        this.application = application;
        this.reports = reports;
        this.summarized = summarized;
    }

    synchronized BatchDescriptor register(PartitionDescriptor partition, ResultPartitionID id) {
        Result result = results.computeIfAbsent(
                partition.getResultId(),
                absent -> new Result(new Exchange(application.place(), partition, reports, summarized)));
        BatchDescriptor descriptor = new BatchDescriptor(job, id, result.exchange);
        result.attempts.put(descriptor.attempt, id);
        return descriptor;
    }

    /** Takes over an attempt that an earlier JobMaster registered. */
    synchronized void adopt(BatchDescriptor descriptor) {
        results.computeIfAbsent(resultOf(descriptor), absent -> new Result(descriptor.exchange))
                .attempts
                .put(descriptor.attempt, descriptor.getResultPartitionID());
    }

    synchronized void release(BatchDescriptor descriptor) {
        Result result = results.get(resultOf(descriptor));
        if (result != null) {
            result.attempts.remove(descriptor.attempt);
            if (result.attempts.isEmpty() && result.disowned.isEmpty()) {
                results.remove(resultOf(descriptor));
                application.drop(result.exchange.shuffle);
            }
        }
    }

    /**
     * Returns the attempts for Flink to stop relying on, given that these are lost: none if that is old news, and
     * otherwise all, since every worker has a part of nearly every result. Flink computes again only those of them that a
     * failed consumer needs.
     */
    synchronized List<ResultPartitionID> disown(Set<Long> lost) {
        List<ResultPartitionID> disowned = new ArrayList<>();
        if (results.values().stream().anyMatch(result -> lost.stream().anyMatch(result.attempts::containsKey))) {
            for (Result result : results.values()) {
                disowned.addAll(result.attempts.values());
                result.disowned.addAll(result.attempts.keySet());
                result.attempts.clear();
            }
        }
        return disowned;
    }

    synchronized boolean hasAttempts() {
        return results.values().stream().anyMatch(result -> !result.attempts.isEmpty());
    }

    synchronized HashMap<IntermediateDataSetID, Exchange> exchanges() {
        HashMap<IntermediateDataSetID, Exchange> exchanges = new HashMap<>();
        results.forEach((id, result) -> exchanges.put(id, result.exchange));
        return exchanges;
    }

    private static IntermediateDataSetID resultOf(BatchDescriptor descriptor) {
        return descriptor.getResultPartitionID().getPartitionId().getIntermediateDataSetID();
    }
}
