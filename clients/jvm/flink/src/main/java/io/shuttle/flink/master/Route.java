package io.shuttle.flink.master;

import io.shuttle.flink.Settings;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;

/** The way that an edge's data takes. */
enum Route {
    BATCH,
    LIVE,
    NETTY;

    /** A cached result outlives its job, and an approximate one its consumers, so those stay on Netty. */
    static Route of(ResultPartitionType type, Settings settings) {
        if (type == ResultPartitionType.BLOCKING) {
            return BATCH;
        }
        return settings.pipelined && type.isPipelinedOrPipelinedBoundedResultPartition() ? LIVE : NETTY;
    }
}
