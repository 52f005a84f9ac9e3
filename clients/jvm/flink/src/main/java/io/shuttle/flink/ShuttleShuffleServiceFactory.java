package io.shuttle.flink;

import io.shuttle.flink.master.ShuttleMaster;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.apache.flink.runtime.shuffle.ShuffleServiceFactory;

/** The class that {@code shuffle-service-factory.class} names. */
public final class ShuttleShuffleServiceFactory
        implements ShuffleServiceFactory<ShuffleDescriptor, ResultPartition, SingleInputGate> {
    @Override
    public ShuffleMaster<ShuffleDescriptor> createShuffleMaster(ShuffleMasterContext context) {
        FlinkLine.check();
        Settings settings = new Settings(context.getConfiguration());
        return new ShuttleMaster(
                settings, context.getConfiguration(), new NettyShuffleServiceFactory().createShuffleMaster(context));
    }

    @Override
    public ShuffleEnvironment<ResultPartition, SingleInputGate> createShuffleEnvironment(
            ShuffleEnvironmentContext context) {
        FlinkLine.check();
        Settings settings = new Settings(context.getConfiguration());
        return new ShuttleEnvironment(
                settings, context, new NettyShuffleServiceFactory().createShuffleEnvironment(context));
    }
}
