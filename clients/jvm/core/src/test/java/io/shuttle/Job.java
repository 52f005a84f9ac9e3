package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.shuttle.protocol.Token;
import io.shuttle.read.Ledger;
import io.shuttle.read.ReadListener;
import io.shuttle.read.RecordReader;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.write.Attempt;
import io.shuttle.write.BatchWriter;
import io.shuttle.write.RecordWriter;
import io.shuttle.write.WriteListener;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Plays the engine for one shuffle. A record is {@code [length][partition][attempt][filler]}. The job keeps a digest of
 * each stream that depends on the records' order, and holds what it reads against that.
 */
final class Job {
    private static final int RECORD_HEADER_BYTES = 12;

    Transport transport = new Transport();
    final Shuffle shuffle;
    Patience patience = Patiences.NORMAL;
    MemoryGrant grant = MemoryGrant.UNLIMITED;
    boolean compress = true;

    private final int partitions;
    private final Random random = new Random(1);
    private final Map<List<Integer>, Long> winners = new HashMap<>();
    private int attempts;

    /** Timeouts for tests. A test with the short one expects some wait to run out. */
    static final class Patiences {
        static final Patience NORMAL = new Patience(Patience.DEFAULT_TIMEOUT);
        static final Patience SHORT = new Patience(Duration.ofSeconds(2));

        private Patiences() {}
    }

    Job(int partitions, WorkerAddress... workers) {
        this(partitions, new Shuffle(Token.random(), 3, List.of(workers)));
    }

    Job(int partitions, Shuffle shuffle) {
        this.partitions = partitions;
        this.shuffle = shuffle;
    }

    /** Runs a winning attempt, whose records go to the partitions in turn. */
    long[] map(int records, int recordBytes) throws IOException {
        return attempt(records, recordBytes, winners);
    }

    void losingMap(int records, int recordBytes) throws IOException {
        attempt(records, recordBytes, new HashMap<>());
    }

    private long[] attempt(int records, int recordBytes, Map<List<Integer>, Long> digests) throws IOException {
        int attempt = attempts++;
        try (RecordWriter writer = new RecordWriter(batchWriter(attempt), grant)) {
            for (int i = 0; i < records; i++) {
                int partition = i % partitions;
                ByteBuffer record = record(partition, attempt, recordBytes);
                writer.append(partition, record.array(), 0, recordBytes);
                writer.endRecords(partition, 1);
                digest(record, digests);
            }
            return writer.finish();
        } finally {
            assertEquals(0, transport.buffers().lent(), "buffers still lent");
        }
    }

    BatchWriter batchWriter(int attempt) {
        Attempt identity = new Attempt(attempt, attempt, partitions);
        return new BatchWriter(transport, shuffle, patience, identity, compress, WriteListener.NONE);
    }

    /** Half random and half zeros, so that it compresses, but not to nothing. */
    private ByteBuffer record(int partition, int attempt, int bytes) {
        ByteBuffer record =
                ByteBuffer.allocate(bytes).putInt(bytes).putInt(partition).putInt(attempt);
        while (record.position() < (bytes - RECORD_HEADER_BYTES) / 2) {
            record.putLong(random.nextLong());
        }
        return record.clear();
    }

    private static void digest(ByteBuffer record, Map<List<Integer>, Long> digests) {
        List<Integer> stream = List.of(record.getInt(4), record.getInt(8));
        digests.merge(stream, (long) record.hashCode(), (old, hash) -> old * 1_000_003 + hash);
    }

    RecordReader reader() throws IOException {
        Ledger ledger = new Ledger();
        winners.keySet().forEach(stream -> ledger.expect(stream.get(0), stream.get(1), stream.get(1)));
        return new RecordReader(transport, shuffle, patience, ledger, ReadListener.NONE);
    }

    void readAndCheck() throws IOException {
        readAndCheck(reader());
    }

    void readAndCheck(RecordReader reader) throws IOException {
        readAndCheck(reader, () -> {});
    }

    void readAndCheck(RecordReader reader, Runnable afterFirstGroup) throws IOException {
        Map<List<Integer>, Long> read = new HashMap<>();
        try (reader) {
            while (reader.hasNext()) {
                boolean first = read.isEmpty();
                int offset = 0;
                for (int records = reader.next(); records > 0; records--) {
                    int length = ByteBuffer.wrap(reader.bytes()).getInt(offset);
                    digest(ByteBuffer.wrap(reader.bytes(), offset, length).slice(), read);
                    offset += length;
                }
                assertEquals(reader.length(), offset, "the records fill their group");
                if (first) {
                    afterFirstGroup.run();
                }
            }
        } finally {
            assertEquals(0, transport.buffers().lent(), "buffers still lent");
        }
        assertEquals(winners, read);
    }
}
