package io.shuttle.flink.master;

import io.shuttle.Cluster;
import io.shuttle.Shuffle;
import io.shuttle.flink.JobRefusedException;
import io.shuttle.flink.batch.BatchDescriptor;
import io.shuttle.flink.batch.Exchange;
import io.shuttle.flink.batch.LossReports;
import io.shuttle.flink.batch.Summaries;
import io.shuttle.lease.JobLease;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Patience;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.DefaultPartitionWithMetrics;
import org.apache.flink.runtime.shuffle.DefaultShuffleMetrics;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One JobMaster's time with a job. Each of its parts is made when the job first needs it. */
final class Job {
    private static final Logger LOG = LoggerFactory.getLogger(Job.class);
    private static final long LOOK_MILLIS = 500;

    private final JobShuffleContext context;
    private final Workers workers;
    private final ScheduledExecutorService threads;

    // Guarded by this.
    private Application application;
    private BlockingResults blocking;
    private LiveResults live;
    private Snapshot.OfJob inheritance;
    private Future<?> upkeep;

    Job(JobShuffleContext context, Workers workers, ScheduledExecutorService threads) {
        this.context = context;
        this.workers = workers;
        this.threads = threads;
    }

    synchronized BlockingResults blocking() {
        if (blocking == null) {
            startBlocking(new LossReports(application().place()));
        }
        return blocking;
    }

    synchronized LiveResults live() {
        if (live == null) {
            live = new LiveResults(context.getJobId(), application(), workers.transport);
        }
        return live;
    }

    private void startBlocking(LossReports reports) {
        blocking = new BlockingResults(context.getJobId(), application, reports, workers.settings.jobRecovery);
    }

    private Application application() {
        if (application == null) {
            start(workers.grant(Token.random()), new Cluster(workers.settings.workers), 0);
        }
        return application;
    }

    private void start(Token token, Cluster cluster, long firstNumber) {
        application = new Application(workers, context.getJobId(), token, cluster, firstNumber);
        upkeep = threads.scheduleWithFixedDelay(this::keepUp, 0, LOOK_MILLIS, TimeUnit.MILLISECONDS);
        LOG.info("Job {} is Shuttle's {}", context.getJobId(), token);
    }

    private void keepUp() {
        Application started;
        BlockingResults results;
        synchronized (this) {
            started = application;
            results = blocking;
        }
        try {
            started.followMembers();
            if (results != null) {
                LossWatch.look(workers.transport, context, results);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (IOException | ExecutionException | TimeoutException | RuntimeException e) {
            if (!hasEnded()) {
                LOG.warn("Cannot look for lost data of job {}, and will try again", context.getJobId(), e);
            }
        }
    }

    synchronized Optional<Snapshot.OfJob> snapshot() {
        return Optional.ofNullable(blocking).map(results -> new Snapshot.OfJob(results.reports, results.exchanges()));
    }

    /** In Flink 1.20 this may come from another job's snapshot, so the newest counts, and only if this job recovers. */
    synchronized void offer(Snapshot.OfJob snapshot) {
        if (application == null && (inheritance == null || snapshot.takenMillis > inheritance.takenMillis)) {
            inheritance = snapshot;
        }
    }

    /** Goes on as the earlier JobMaster's application, and returns the exchanges that it had. */
    synchronized Map<IntermediateDataSetID, Exchange> inherit() {
        if (inheritance == null || application != null) {
            return Map.of();
        }
        // The earlier one may have used and dropped numbers since its snapshot.
        long firstNumber = ThreadLocalRandom.current().nextLong(1L << 32, 1L << 62);
        Shuffle reports = inheritance.reports.shuffle;
        try {
            start(workers.grant(reports.token()), reports.cluster(), firstNumber);
        } catch (JobRefusedException e) {
            LOG.warn("Job {} must compute its results again: {}", context.getJobId(), e.getMessage());
            return Map.of();
        }
        application.keep(reports);
        inheritance.exchanges.values().forEach(exchange -> application.keep(exchange.shuffle));
        startBlocking(inheritance.reports);
        return inheritance.exchanges;
    }

    /** Those of an inherited exchange's attempts that the workers have: all, or none. It waits for the workers. */
    List<PartitionWithMetrics> recover(Exchange exchange, Set<ResultPartitionID> wanted) {
        List<BatchDescriptor> producers = wanted.stream()
                .map(id -> new BatchDescriptor(context.getJobId(), id, exchange))
                .collect(Collectors.toList());
        List<PartitionWithMetrics> found = new ArrayList<>();
        try {
            Patience patience = new Patience(workers.settings.timeout);
            Map<Long, ResultPartitionBytes> sizes = Summaries.read(workers.transport, patience, exchange, producers);
            for (BatchDescriptor producer : producers) {
                blocking().adopt(producer);
                found.add(new DefaultPartitionWithMetrics(
                        producer, new DefaultShuffleMetrics(sizes.get(producer.attempt))));
            }
        } catch (IOException e) {
            LOG.warn("Job {} must compute a result again: {}", context.getJobId(), e.getMessage());
        }
        if (found.isEmpty()) {
            synchronized (this) {
                application.drop(exchange.shuffle);
            }
        }
        return found;
    }

    /**
     * Flink does not say whether the job has ended or will have another JobMaster, but at its end it releases what it
     * tracks. What may still be wanted is left to the lease.
     */
    synchronized Optional<JobLease> end() {
        if (application == null) {
            return Optional.empty();
        }
        upkeep.cancel(true);
        if (!workers.settings.jobRecovery || blocking == null) {
            application.lease.end();
        } else {
            if (!blocking.hasAttempts()) {
                application.dropAllBut(blocking.reports.shuffle);
            }
            // Ending the application would forbid its next JobMaster any new shuffle.
            application.lease.abandon();
        }
        return Optional.of(application.lease);
    }

    private synchronized boolean hasEnded() {
        return upkeep.isCancelled();
    }
}
