package io.shuttle.flink;

import java.util.Optional;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** Tells the producer and the consumers where in Shuttle one attempt's output is. It holds the job's private token. */
public abstract class ShuttleDescriptor implements ShuffleDescriptor {
    private static final long serialVersionUID = 1;

    private final JobID job;
    private final ResultPartitionID partition;

    protected ShuttleDescriptor(JobID job, ResultPartitionID partition) {
        this.job = job;
        this.partition = partition;
    }

    public final JobID job() {
        return job;
    }

    @Override
    public final ResultPartitionID getResultPartitionID() {
        return partition;
    }

    /** This is what lets a result outlive its TaskManager. */
    @Override
    public final Optional<ResourceID> storesLocalResourcesOn() {
        return Optional.empty();
    }

    @Override
    public final String toString() {
        return partition + " in Shuttle";
    }
}
