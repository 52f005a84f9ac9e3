package io.shuttle.flink.live;

import io.shuttle.flink.ShuttleDescriptor;
import io.shuttle.live.LiveOutput;
import java.io.IOException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;

/** One attempt's part of a pipelined result, or the reason why no worker has it. */
public final class LiveDescriptor extends ShuttleDescriptor {
    private static final long serialVersionUID = 1;

    private final LiveOutput output;
    private final Exception failure;

    public LiveDescriptor(JobID job, ResultPartitionID partition, LiveOutput output) {
        super(job, partition);
        this.output = output;
        this.failure = null;
    }

    /** Flink's adaptive scheduler ignores a registration that fails, so the tasks throw the failure as they start. */
    public LiveDescriptor(JobID job, ResultPartitionID partition, Exception failure) {
        super(job, partition);
        this.output = null;
        this.failure = failure;
    }

    LiveOutput output() throws IOException {
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
        return output;
    }
}
