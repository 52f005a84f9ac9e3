package io.shuttle.flink.master;

import io.shuttle.Shuffle;
import io.shuttle.flink.live.LiveDescriptor;
import io.shuttle.live.LiveOutput;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;

/**
 * One job's pipelined results. Flink never releases them, so a shuffle is dropped when all its producers have been
 * deployed again.
 *
 * <p>Flink's adaptive scheduler wants each descriptor at once, so the job's main thread opens the outputs, and all calls
 * are its. It waits little for a worker, and not once for each producer.
 */
final class LiveResults {
    private static final Patience PATIENCE = new Patience(Duration.ofSeconds(8));
    private static final long FAILURE_HOLDS_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final JobID job;
    private final Application application;
    private final Transport transport;
    private final Map<IntermediateDataSetID, Deployment> latest = new HashMap<>();
    private final Map<IntermediateResultPartitionID, Deployment> byProducer = new HashMap<>();
    private long attempts;
    private IOException failure;
    private long failureNanos;

    /** A shuffle, and the producers whose latest attempts write to it. */
    private static final class Deployment {
        final Shuffle shuffle;
        final Set<IntermediateResultPartitionID> producers = new HashSet<>();

        Deployment(Shuffle shuffle) {
            this.shuffle = shuffle;
        }
    }

    LiveResults(JobID job, Application application, Transport transport) {
        this.job = job;
        this.application = application;
        this.transport = transport;
    }

    LiveDescriptor register(PartitionDescriptor partition, ResultPartitionID id) throws IOException {
        if (failure != null && System.nanoTime() - failureNanos < FAILURE_HOLDS_NANOS) {
            throw failure;
        }
        Shuffle shuffle = deploy(partition.getResultId(), partition.getPartitionId());
        int producer = partition.getPartitionId().getPartitionNumber();
        try {
            int partitions = partition.getNumberOfSubpartitions();
            return new LiveDescriptor(
                    job, id, LiveOutput.open(transport, shuffle, producer, attempts++, partitions, PATIENCE));
        } catch (IOException e) {
            failure = e;
            failureNanos = System.nanoTime();
            throw e;
        }
    }

    /** A producer that comes a second time has been restarted, perhaps for a worker's sake, and is placed anew. */
    private Shuffle deploy(IntermediateDataSetID result, IntermediateResultPartitionID producer) {
        Deployment deployment = latest.get(result);
        if (deployment == null || deployment.producers.contains(producer)) {
            deployment = new Deployment(application.place());
            latest.put(result, deployment);
        }
        deployment.producers.add(producer);
        Deployment before = byProducer.put(producer, deployment);
        if (before != null && before.producers.remove(producer) && before.producers.isEmpty()) {
            application.drop(before.shuffle);
        }
        return deployment.shuffle;
    }
}
