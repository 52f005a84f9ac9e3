package io.shuttle.flink.batch;

import io.shuttle.DataLostException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Description;
import io.shuttle.read.BatchReader;
import io.shuttle.read.Ledger;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.write.BatchWriter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;

/**
 * With job recovery, an attempt's last batch has its bytes for each subpartition, as big-endian u64. A new JobMaster
 * needs them to choose the consumers' parallelism. Flink's limit of 32,768 subpartitions makes them fit one batch.
 */
public final class Summaries {
    private Summaries() {}

    static void write(BatchWriter writer, ResultPartitionBytes sizes) throws IOException {
        ByteBuffer summary = ByteBuffer.allocate(sizes.getSubpartitionBytes().length * Long.BYTES);
        summary.asLongBuffer().put(sizes.getSubpartitionBytes());
        writer.write(Exchange.SUMMARY_PARTITION, summary.array(), summary.capacity(), 1, Description.LAST, 0);
        writer.finish();
    }

    /**
     * The summaries of one exchange's producers, by attempt.
     *
     * @throws DataLostException if any is missing
     */
    public static Map<Long, ResultPartitionBytes> read(
            Transport transport, Patience patience, Exchange exchange, List<BatchDescriptor> producers)
            throws IOException {
        Ledger ledger = new Ledger();
        producers.forEach(producer -> ledger.expect(Exchange.SUMMARY_PARTITION, producer.attempt, producer.map()));
        Map<Long, ResultPartitionBytes> summaries = new HashMap<>();
        try (BatchReader reader =
                new BatchReader(transport, exchange.shuffle, patience, ledger, UnaryOperator.identity())) {
            for (Batch batch = reader.peek(); batch != null; batch = reader.peek()) {
                byte[] summary = new byte[batch.description().rawBytes()];
                reader.read(summary);
                long[] sizes = new long[summary.length / Long.BYTES];
                ByteBuffer.wrap(summary).asLongBuffer().get(sizes);
                summaries.put(batch.attempt(), new ResultPartitionBytes(sizes));
            }
        }
        return summaries;
    }
}
