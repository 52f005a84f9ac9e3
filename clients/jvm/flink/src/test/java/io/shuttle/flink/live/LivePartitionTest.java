package io.shuttle.flink.live;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.Shuffle;
import io.shuttle.flink.testing.TestTaskManager;
import io.shuttle.live.LiveOutput;
import io.shuttle.protocol.Token;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A pipelined output with no consumer, and the test in the place of its task. */
class LivePartitionTest {
    private TestWorker worker;
    private ShuffleEnvironment<ResultPartition, SingleInputGate> taskManager;
    private ResultPartition output;

    @BeforeEach
    void start() throws IOException {
        worker = new TestWorker("64MiB");
        taskManager = TestTaskManager.create();
        Shuffle shuffle = new Shuffle(Token.random(), 0, List.of(worker.address()));
        Patience patience = new Patience(Patience.DEFAULT_TIMEOUT);
        ResultPartitionID id = new ResultPartitionID();
        var descriptor =
                new LiveDescriptor(new JobID(), id, LiveOutput.open(Transport.shared(), shuffle, 0, 0, 1, patience));
        var partition = new PartitionDescriptor(
                id.getPartitionId().getIntermediateDataSetID(),
                1,
                id.getPartitionId(),
                ResultPartitionType.PIPELINED_BOUNDED,
                1,
                0,
                false,
                true,
                false);
        var task = taskManager.createShuffleIOOwnerContext("task", id.getProducerId(), new UnregisteredMetricsGroup());
        output = taskManager
                .createResultPartitionWriters(
                        task, List.of(new ResultPartitionDeploymentDescriptor(partition, descriptor, 128)))
                .get(0);
        output.setup();
    }

    @AfterEach
    void stop() throws Exception {
        output.close();
        taskManager.close();
        worker.close();
    }

    /** Flink's task goes on only if this future succeeds, and does not look whether it has failed. */
    @Test
    void aTaskThatAwaitsItsConsumersLearnsThatItsWorkerIsGone() throws Exception {
        output.notifyEndOfData(StopMode.DRAIN);
        CompletableFuture<Void> processed = output.getAllDataProcessedFuture();
        worker.kill();
        processed.get();

        IOException failure = assertThrows(IOException.class, output::finish);
        assertTrue(failure.getMessage().contains(worker.address().toString()), failure.getMessage());
    }

    @Test
    void noRecordIsWrittenToMemoryThatHasBeenGivenBack() {
        output.close();

        assertThrows(IOException.class, () -> output.emitRecord(ByteBuffer.allocate(8), 0));
    }
}
