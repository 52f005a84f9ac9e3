package io.shuttle.flink.master;

import io.shuttle.flink.Settings;
import io.shuttle.flink.ShuttleGate;
import io.shuttle.flink.batch.BatchPartition;
import io.shuttle.flink.live.LivePartition;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.NettyShuffleEnvironmentOptions;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.TaskInputsOutputsDescriptor;
import org.apache.flink.runtime.util.ConfigurationParserUtils;

/** Tells Flink's fine-grained resource management how much network memory a task will take. */
final class NetworkMemory {
    private final Settings settings;
    private final NettyShuffleMaster netty;
    private final int bufferBytes;
    private final int sortShuffleBuffers;

    NetworkMemory(Settings settings, Configuration configuration, NettyShuffleMaster netty) {
        this.settings = settings;
        this.netty = netty;
        this.bufferBytes = ConfigurationParserUtils.getPageSize(configuration);
        this.sortShuffleBuffers = configuration.get(NettyShuffleEnvironmentOptions.NETWORK_SORT_SHUFFLE_MIN_BUFFERS);
    }

    MemorySize of(TaskInputsOutputsDescriptor task) {
        long buffers = 0;
        Map<IntermediateDataSetID, Integer> nettyInputs = new HashMap<>();
        for (Map.Entry<IntermediateDataSetID, Integer> input :
                task.getInputChannelNums().entrySet()) {
            if (Route.of(task.getInputPartitionTypes().get(input.getKey()), settings) == Route.NETTY) {
                nettyInputs.put(input.getKey(), input.getValue());
            } else {
                buffers += (long) ShuttleGate.BUFFERS
                        * task.getPartitionReuseCount().get(input.getKey());
            }
        }
        Map<IntermediateDataSetID, Integer> nettyOutputs = new HashMap<>();
        for (Map.Entry<IntermediateDataSetID, Integer> output :
                task.getSubpartitionNums().entrySet()) {
            Route route = Route.of(task.getPartitionTypes().get(output.getKey()), settings);
            if (route == Route.BATCH) {
                buffers += BatchPartition.buffers(output.getValue(), bufferBytes, sortShuffleBuffers);
            } else if (route == Route.LIVE) {
                buffers += LivePartition.buffers(output.getValue(), bufferBytes);
            } else {
                nettyOutputs.put(output.getKey(), output.getValue());
            }
        }
        return new MemorySize(buffers * bufferBytes)
                .add(netty.computeShuffleMemorySizeForTask(TaskInputsOutputsDescriptor.from(
                        task.getInputGateNums(),
                        nettyInputs,
                        task.getPartitionReuseCount(),
                        nettyOutputs,
                        task.getInputPartitionTypes(),
                        task.getPartitionTypes())));
    }
}
