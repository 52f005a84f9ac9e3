package io.shuttle.flink.batch;

import io.shuttle.Shuffle;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptor.NonOffloaded;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptorFactory.ShuffleDescriptorAndIndex;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptorFactory.ShuffleDescriptorGroup;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.util.CompressedSerializedValue;

/** The two ends of one blocking edge, as a TaskManager makes them, with the test in the place of the tasks. */
final class Edge {
    final Exchange exchange;

    private final ShuffleEnvironment<ResultPartition, SingleInputGate> environment;
    private final IntermediateDataSetID result = new IntermediateDataSetID();
    private final int subpartitions;

    Edge(
            ShuffleEnvironment<ResultPartition, SingleInputGate> environment,
            Shuffle shuffle,
            LossReports reports,
            int subpartitions,
            boolean allToAll) {
        this.environment = environment;
        this.subpartitions = subpartitions;
        this.exchange = new Exchange(shuffle, partition(0, allToAll), reports, false);
    }

    BatchDescriptor newAttempt(int producer) {
        ResultPartitionID id = new ResultPartitionID(
                new IntermediateResultPartitionID(result, producer), ExecutionAttemptID.randomId());
        return new BatchDescriptor(new JobID(), id, exchange);
    }

    ResultPartition output(BatchDescriptor attempt) throws Exception {
        var deployment = new ResultPartitionDeploymentDescriptor(partition(attempt.map(), true), attempt, 128);
        ResultPartition output = environment
                .createResultPartitionWriters(task(), List.of(deployment))
                .get(0);
        output.setup();
        return output;
    }

    SingleInputGate gate(List<BatchDescriptor> producers, IndexRange range) throws Exception {
        ShuffleDescriptorAndIndex[] descriptors = new ShuffleDescriptorAndIndex[producers.size()];
        for (int index = 0; index < descriptors.length; index++) {
            descriptors[index] = new ShuffleDescriptorAndIndex(producers.get(index), index);
        }
        var deployment = new InputGateDeploymentDescriptor(
                result,
                ResultPartitionType.BLOCKING,
                range,
                descriptors.length,
                List.of(new NonOffloaded<>(
                        CompressedSerializedValue.fromObject(new ShuffleDescriptorGroup(descriptors)))));
        SingleInputGate gate = environment
                .createInputGates(task(), (dataSet, partition, answer) -> {}, List.of(deployment))
                .get(0);
        gate.setup();
        gate.requestPartitions();
        return gate;
    }

    private PartitionDescriptor partition(int producer, boolean allToAll) {
        IntermediateResultPartitionID id = new IntermediateResultPartitionID(result, producer);
        return new PartitionDescriptor(
                result, 1, id, ResultPartitionType.BLOCKING, subpartitions, 0, false, allToAll, false);
    }

    private ShuffleIOOwnerContext task() {
        return environment.createShuffleIOOwnerContext(
                "task", ExecutionAttemptID.randomId(), new UnregisteredMetricsGroup());
    }
}
