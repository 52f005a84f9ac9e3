package io.shuttle.flink.live;

import io.shuttle.flink.ShuttleDescriptor;
import io.shuttle.live.LiveOutput;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;

/** One attempt's part of a pipelined result. */
public final class LiveDescriptor extends ShuttleDescriptor {
    private static final long serialVersionUID = 1;

    final LiveOutput output;

    public LiveDescriptor(JobID job, ResultPartitionID partition, LiveOutput output) {
        super(job, partition);
        this.output = output;
    }
}
