package io.shuttle.flink;

import io.shuttle.flink.batch.BatchDescriptor;
import io.shuttle.flink.batch.BatchInput;
import io.shuttle.flink.batch.BatchPartition;
import io.shuttle.flink.live.LiveDescriptor;
import io.shuttle.flink.live.LiveInput;
import io.shuttle.flink.live.LivePartition;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.PartitionInfo;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.metrics.NettyShuffleMetricFactory;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGateFactory;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.shuffle.ShuffleMetrics;

/** Gives each task of a TaskManager its outputs and gates. A task with no edge through Shuttle is wholly Netty's. */
final class ShuttleEnvironment implements ShuffleEnvironment<ResultPartition, SingleInputGate> {
    private final NettyShuffleEnvironment netty;
    private final TaskResources resources;
    private final ResourceID location;
    private final boolean detailedMetrics;

    // Netty's environment numbers a task's gates from 0, so it cannot make just some of them.
    private final SingleInputGateFactory nettyGates;

    // The open gates that were made here. A blocking edge inside a pipelined region learns its producers late.
    private final Map<ExecutionAttemptID, List<LateInput>> lateInputs = new ConcurrentHashMap<>();

    ShuttleEnvironment(Settings settings, ShuffleEnvironmentContext context, NettyShuffleEnvironment netty) {
        this.netty = netty;
        this.resources = new TaskResources(settings, netty);
        this.location = context.getTaskExecutorResourceId();
        this.detailedMetrics = netty.getConfiguration().isNetworkDetailedMetrics();
        this.nettyGates = new SingleInputGateFactory(
                location,
                netty.getConfiguration(),
                netty.getConnectionManager(),
                netty.getResultPartitionManager(),
                context.getEventPublisher(),
                netty.getNetworkBufferPool(),
                null,
                null);
    }

    @Override
    public List<ResultPartition> createResultPartitionWriters(
            ShuffleIOOwnerContext task, List<ResultPartitionDeploymentDescriptor> outputs) {
        List<ResultPartitionDeploymentDescriptor> forNetty = outputs.stream()
                .filter(output -> !(output.getShuffleDescriptor() instanceof ShuttleDescriptor))
                .collect(Collectors.toList());
        Iterator<ResultPartition> ofNetty = forNetty.isEmpty()
                ? null
                : netty.createResultPartitionWriters(task, forNetty).iterator();
        List<ResultPartition> partitions = new ArrayList<>();
        for (ResultPartitionDeploymentDescriptor output : outputs) {
            if (output.getShuffleDescriptor() instanceof BatchDescriptor) {
                partitions.add(new BatchPartition(resources, task.getOwnerName(), partitions.size(), output));
            } else if (output.getShuffleDescriptor() instanceof LiveDescriptor) {
                partitions.add(new LivePartition(resources, task.getOwnerName(), partitions.size(), output));
            } else {
                partitions.add(ofNetty.next());
            }
        }
        if (forNetty.isEmpty()) {
            NettyShuffleMetricFactory.registerOutputMetrics(
                    detailedMetrics, task.getOutputGroup(), partitions.toArray(new ResultPartition[0]));
        }
        return partitions;
    }

    @Override
    public List<SingleInputGate> createInputGates(
            ShuffleIOOwnerContext task,
            PartitionProducerStateProvider producers,
            List<InputGateDeploymentDescriptor> inputs) {
        if (inputs.stream().noneMatch(ShuttleEnvironment::isShuttles)) {
            return netty.createInputGates(task, producers, inputs);
        }
        InputChannelMetrics metrics = new InputChannelMetrics(task.getInputGroup(), task.getParentGroup());
        SingleInputGate[] gates = new SingleInputGate[inputs.size()];
        List<LateInput> late = new ArrayList<>();
        for (int index = 0; index < gates.length; index++) {
            InputGateDeploymentDescriptor input = inputs.get(index);
            if (isShuttles(input)) {
                List<Source> sources = Sources.of(input);
                gates[index] = new ShuttleGate(resources, task.getOwnerName(), index, input, producers, sources.size());
                if (input.getConsumedPartitionType() == ResultPartitionType.BLOCKING) {
                    BatchInput batches = new BatchInput(resources, gates[index], sources, metrics);
                    late.add(new LateInput(input, descriptor -> batches.learn((BatchDescriptor) descriptor)));
                } else {
                    LiveInput.attach(resources, gates[index], sources, metrics);
                }
            } else {
                SingleInputGate gate = nettyGates.create(task, index, input, producers, metrics);
                late.add(new LateInput(
                        input, descriptor -> gate.updateInputChannel(location, (NettyShuffleDescriptor) descriptor)));
                gates[index] = gate;
            }
        }
        lateInputs.put(task.getExecutionAttemptID(), late);
        CompletableFuture.allOf(
                        Stream.of(gates).map(SingleInputGate::getCloseFuture).toArray(CompletableFuture[]::new))
                .thenRun(() -> lateInputs.remove(task.getExecutionAttemptID()));
        NettyShuffleMetricFactory.registerInputMetrics(detailedMetrics, task.getInputGroup(), gates);
        return List.of(gates);
    }

    /** A producer that has not finished has no descriptor yet, and only a blocking edge has such producers. */
    private static boolean isShuttles(InputGateDeploymentDescriptor input) {
        for (ShuffleDescriptor descriptor : input.getShuffleDescriptors()) {
            if (!descriptor.isUnknown()) {
                return descriptor instanceof ShuttleDescriptor;
            }
        }
        return input.getConsumedPartitionType() == ResultPartitionType.BLOCKING;
    }

    @Override
    public boolean updatePartitionInfo(ExecutionAttemptID consumer, PartitionInfo partition)
            throws IOException, InterruptedException {
        List<LateInput> inputs = lateInputs.get(consumer);
        if (inputs == null) {
            return netty.updatePartitionInfo(consumer, partition);
        }
        for (LateInput input : inputs) {
            if (input.result.equals(partition.getIntermediateDataSetID())) {
                input.learner.learn(partition.getShuffleDescriptor());
            }
        }
        return true;
    }

    @Override
    public int start() throws IOException {
        return netty.start();
    }

    @Override
    public ShuffleIOOwnerContext createShuffleIOOwnerContext(
            String task, ExecutionAttemptID attempt, MetricGroup parent) {
        return netty.createShuffleIOOwnerContext(task, attempt, parent);
    }

    @Override
    public void releasePartitionsLocally(Collection<ResultPartitionID> partitions) {
        netty.releasePartitionsLocally(partitions);
    }

    @Override
    public Collection<ResultPartitionID> getPartitionsOccupyingLocalResources() {
        return netty.getPartitionsOccupyingLocalResources();
    }

    @Override
    public Optional<ShuffleMetrics> getMetricsIfPartitionOccupyingLocalResource(ResultPartitionID partition) {
        return netty.getMetricsIfPartitionOccupyingLocalResource(partition);
    }

    @Override
    public void close() {
        netty.close();
    }

    private interface Learner {
        void learn(ShuffleDescriptor descriptor) throws IOException, InterruptedException;
    }

    private static final class LateInput {
        final IntermediateDataSetID result;
        final Learner learner;

        LateInput(InputGateDeploymentDescriptor input, Learner learner) {
            this.result = input.getConsumedResultId();
            this.learner = learner;
        }
    }
}
