package io.shuttle.flink.master;

import static io.shuttle.flink.testing.Jobs.digest;
import static io.shuttle.flink.testing.Jobs.records;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.flink.testing.Hold;
import io.shuttle.flink.testing.TestCluster;
import io.shuttle.flink.testing.TestJob;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.junit.jupiter.api.Test;

class MainThreadTest {
    private static final CompletableFuture<JobShuffleContext> CONTEXT = new CompletableFuture<>();

    /** Flink's own shuffle, which gives away the context that a real JobMaster makes. */
    public static final class Factory extends NettyShuffleServiceFactory {
        @Override
        public NettyShuffleMaster createShuffleMaster(ShuffleMasterContext cluster) {
            return new NettyShuffleMaster(cluster) {
                @Override
                public void registerJob(JobShuffleContext job) {
                    super.registerJob(job);
                    CONTEXT.complete(job);
                }

                @Override
                public void close() {}
            };
        }
    }

    @Test
    void flinkStopsTrackingPartitionsOnItsOwnThread() throws Exception {
        CompletableFuture<String> thread = new CompletableFuture<>();
        List<ResultPartitionID> partitions = new ArrayList<>() {
            private static final long serialVersionUID = 1;

            @Override
            public Stream<ResultPartitionID> stream() {
                thread.complete(Thread.currentThread().getName());
                return super.stream();
            }
        };
        Hold hold = new Hold();
        try (TestCluster cluster = new TestCluster(1, 1, "shuffle-service-factory.class: " + Factory.class.getName())) {
            TestJob job = cluster.submit(
                    environment -> digest(records(environment, 1, 1, 10).map(hold.atStart()), "consumer", 1),
                    "parallelism.default: 1");
            hold.awaitArrivals(1);
            MainThread.of(CONTEXT.get())
                    .stopTrackingAndReleasePartitions(partitions)
                    .get();
            job.cancel();
        }

        assertTrue(thread.getNow("none").startsWith("flink-pekko"), thread.getNow("none"));
    }
}
