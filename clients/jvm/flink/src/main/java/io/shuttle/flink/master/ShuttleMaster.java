package io.shuttle.flink.master;

import io.shuttle.flink.JobRefusedException;
import io.shuttle.flink.Settings;
import io.shuttle.flink.batch.BatchDescriptor;
import io.shuttle.flink.batch.Exchange;
import io.shuttle.flink.live.LiveDescriptor;
import io.shuttle.lease.JobLease;
import io.shuttle.transport.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.runtime.shuffle.ProducerDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleMasterSnapshot;
import org.apache.flink.runtime.shuffle.TaskInputsOutputsDescriptor;
import org.apache.flink.util.IOUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides which way each edge takes, and passes Flink's calls on to the job that they are for, or to Netty's master. */
public final class ShuttleMaster extends SnapshottingMaster {
    private static final Logger LOG = LoggerFactory.getLogger(ShuttleMaster.class);
    private static final int THREADS = 16;

    private final Settings settings;
    private final NettyShuffleMaster netty;
    private final NetworkMemory memory;
    private final Workers workers;
    private final Map<JobID, Job> jobs = new ConcurrentHashMap<>();
    private final ScheduledExecutorService threads = Threads.pool("shuttle-master", THREADS);

    // The leases of ended jobs, until the workers have heard. A JobManager for one job exits right after it.
    private final Set<JobLease> ending = ConcurrentHashMap.newKeySet();

    public ShuttleMaster(Settings settings, Configuration configuration, NettyShuffleMaster netty) {
        this.settings = settings;
        this.netty = netty;
        this.memory = new NetworkMemory(settings, configuration, netty);
        this.workers = new Workers(settings);
    }

    /** A JobManager that starts in an outage of the workers still runs the jobs that do not need them. */
    @Override
    public void start() throws Exception {
        netty.start();
        try {
            workers.connect();
        } catch (JobRefusedException e) {
            LOG.error("Jobs that need Shuttle will fail until this is mended: {}", e.getMessage());
        }
    }

    @Override
    public void registerJob(JobShuffleContext context) {
        netty.registerJob(context);
        jobs.put(context.getJobId(), new Job(context, workers, threads));
    }

    @Override
    public void unregisterJob(JobID job) {
        netty.unregisterJob(job);
        Optional.ofNullable(jobs.remove(job)).flatMap(Job::end).ifPresent(lease -> {
            ending.add(lease);
            threads.execute(() -> awaitStop(lease));
        });
    }

    private void awaitStop(JobLease lease) {
        lease.awaitStop();
        ending.remove(lease);
    }

    @Override
    public CompletableFuture<ShuffleDescriptor> registerPartitionWithProducer(
            JobID job, PartitionDescriptor partition, ProducerDescriptor producer) {
        ResultPartitionID id = new ResultPartitionID(partition.getPartitionId(), producer.getProducerExecutionId());
        if (partition.getPartitionType().isHybridResultPartition()) {
            return CompletableFuture.failedFuture(new JobRefusedException(Settings.NO_HYBRID));
        }
        try {
            switch (Route.of(partition.getPartitionType(), settings)) {
                case BATCH:
                    return CompletableFuture.completedFuture(
                            jobs.get(job).blocking().register(partition, id));
                case LIVE:
                    return CompletableFuture.completedFuture(registerLive(job, partition, id));
                default:
                    return netty.registerPartitionWithProducer(job, partition, producer)
                            .thenApply(ShuffleDescriptor.class::cast);
            }
        } catch (JobRefusedException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private LiveDescriptor registerLive(JobID job, PartitionDescriptor partition, ResultPartitionID id) {
        try {
            return jobs.get(job).live().register(partition, id);
        } catch (IOException | JobRefusedException e) {
            return new LiveDescriptor(job, id, e);
        }
    }

    @Override
    public void releasePartitionExternally(ShuffleDescriptor descriptor) {
        if (descriptor instanceof BatchDescriptor) {
            BatchDescriptor batches = (BatchDescriptor) descriptor;
            Optional.ofNullable(jobs.get(batches.job()))
                    .ifPresent(job -> job.blocking().release(batches));
        } else if (descriptor instanceof NettyShuffleDescriptor) {
            netty.releasePartitionExternally(descriptor);
        }
    }

    @Override
    public MemorySize computeShuffleMemorySizeForTask(TaskInputsOutputsDescriptor task) {
        return memory.of(task);
    }

    @Override
    public boolean supportsBatchSnapshot() {
        return true;
    }

    @Override
    ShuffleMasterSnapshot snapshot(Predicate<JobID> wanted) {
        Snapshot snapshot = new Snapshot();
        jobs.forEach((id, job) -> {
            if (wanted.test(id)) {
                job.snapshot().ifPresent(ofJob -> snapshot.jobs.put(id, ofJob));
            }
        });
        return snapshot;
    }

    /** A job that began before the cluster had Shuttle has Netty's snapshots. */
    @Override
    void restore(List<ShuffleMasterSnapshot> snapshots) {
        for (ShuffleMasterSnapshot snapshot : snapshots) {
            if (snapshot instanceof Snapshot) {
                ((Snapshot) snapshot)
                        .jobs.forEach(
                                (id, ofJob) -> Optional.ofNullable(jobs.get(id)).ifPresent(job -> job.offer(ofJob)));
            }
        }
    }

    @Override
    public void notifyPartitionRecoveryStarted(JobID job) {
        netty.notifyPartitionRecoveryStarted(job);
    }

    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            JobID id, Duration timeout, Set<ResultPartitionID> expected) {
        Job job = jobs.get(id);
        Set<ResultPartitionID> forNetty = new HashSet<>(expected);
        CompletableFuture<Collection<PartitionWithMetrics>> found = CompletableFuture.completedFuture(List.of());
        for (Map.Entry<IntermediateDataSetID, Exchange> result : job.inherit().entrySet()) {
            Set<ResultPartitionID> wanted = expected.stream()
                    .filter(partition ->
                            result.getKey().equals(partition.getPartitionId().getIntermediateDataSetID()))
                    .collect(Collectors.toSet());
            forNetty.removeAll(wanted);
            found = found.thenCombine(
                    CompletableFuture.supplyAsync(() -> job.recover(result.getValue(), wanted), threads),
                    ShuttleMaster::both);
        }
        return found.thenCombine(netty.getPartitionWithMetrics(id, timeout, forNetty), ShuttleMaster::both);
    }

    private static <T> Collection<T> both(Collection<T> one, Collection<T> other) {
        List<T> both = new ArrayList<>(one);
        both.addAll(other);
        return both;
    }

    @Override
    public void close() {
        jobs.keySet().forEach(this::unregisterJob);
        ending.forEach(this::awaitStop);
        threads.shutdown();
        workers.close();
        IOUtils.closeQuietly(netty);
    }
}
