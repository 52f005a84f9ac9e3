package io.shuttle.flink.testing;

import io.shuttle.flink.ShuttleShuffleServiceFactory;
import java.net.InetAddress;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.TaskEventDispatcher;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;

/** The plugin's side of a TaskManager, with no cluster around it. */
public final class TestTaskManager {
    private TestTaskManager() {}

    /** Its producers' buffers hold just 128 KiB, so that they push often. */
    public static ShuffleEnvironment<ResultPartition, SingleInputGate> create() {
        return new ShuttleShuffleServiceFactory()
                .createShuffleEnvironment(new ShuffleEnvironmentContext(
                        TestCluster.configuration(
                                "shuttle.workers: unused", "taskmanager.network.sort-shuffle.min-buffers: 4"),
                        ResourceID.generate(),
                        MemorySize.parse("160k"),
                        true,
                        InetAddress.getLoopbackAddress(),
                        1,
                        new String[] {System.getProperty("java.io.tmpdir")},
                        new TaskEventDispatcher(),
                        new UnregisteredMetricsGroup(),
                        Runnable::run,
                        null));
    }
}
