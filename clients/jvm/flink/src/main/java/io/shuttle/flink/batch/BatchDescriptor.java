package io.shuttle.flink.batch;

import io.shuttle.flink.ShuttleDescriptor;
import java.nio.charset.StandardCharsets;
import java.util.UUID;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;

/** One attempt's part of a blocking result. The winning attempt is the one whose descriptor a consumer gets. */
public final class BatchDescriptor extends ShuttleDescriptor {
    private static final long serialVersionUID = 1;

    public final Exchange exchange;

    /** A hash of Flink's id, which has random bits of its JobMaster in it. So a later JobMaster can work it out too. */
    public final long attempt;

    public BatchDescriptor(JobID job, ResultPartitionID partition, Exchange exchange) {
        super(job, partition);
        UUID hash = UUID.nameUUIDFromBytes(partition.toString().getBytes(StandardCharsets.UTF_8));
        this.exchange = exchange;
        this.attempt = hash.getMostSignificantBits() ^ hash.getLeastSignificantBits();
    }

    int map() {
        return getResultPartitionID().getPartitionId().getPartitionNumber();
    }
}
