package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.protocol.KeyedRecord;
import io.shuttle.read.Cursor;
import io.shuttle.read.KeyedReader;
import io.shuttle.read.Ledger;
import io.shuttle.read.ReadListener;
import io.shuttle.read.RecordSorter;
import io.shuttle.testing.Pair;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.write.KeyedWriter;
import io.shuttle.write.RecordWriter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Function;

/** Plays the engine for one keyed shuffle. It keeps what each attempt wrote, and holds reads against a plain sort. */
final class KeyedJob {
    final Job job;
    MemoryGrant grant = MemoryGrant.UNLIMITED;

    private final int partitions;
    private final Random random = new Random(1);
    private final List<List<Pair>> written = new ArrayList<>();

    KeyedJob(int partitions, WorkerAddress... workers) {
        this(partitions, new Job(partitions, workers).shuffle);
    }

    KeyedJob(int partitions, Shuffle shuffle) {
        this.job = new Job(partitions, shuffle);
        this.partitions = partitions;
    }

    int map(int records, int valueBytes) throws IOException {
        return map(records, valueBytes, Pair::randomKey);
    }

    /** Runs an attempt, whose records go to the partitions in turn, and returns its number. */
    int map(int records, int valueBytes, Function<Random, byte[]> keys) throws IOException {
        int attempt = written.size();
        List<Pair> pairs = new ArrayList<>();
        written.add(pairs);
        try (RecordWriter writer = new RecordWriter(job.batchWriter(attempt), MemoryGrant.UNLIMITED)) {
            KeyedWriter keyed = new KeyedWriter(writer);
            for (int index = 0; index < records; index++) {
                Pair pair = new Pair(keys.apply(random), new byte[valueBytes]);
                random.nextBytes(pair.value);
                int offset = keyed.begin(index % partitions, pair.key, pair.key.length, valueBytes);
                System.arraycopy(pair.value, 0, keyed.buffer(), offset, valueBytes);
                keyed.end();
                pairs.add(pair);
            }
            writer.finish();
        }
        return attempt;
    }

    /** Reads all partitions of these attempts, each of which must have written to all. */
    KeyedReader reader(int... winners) throws IOException {
        Ledger ledger = new Ledger();
        for (int attempt : winners) {
            for (int partition = 0; partition < partitions; partition++) {
                ledger.expect(partition, attempt, attempt);
            }
        }
        return new KeyedReader(job.transport, job.shuffle, job.patience, ledger, ReadListener.NONE);
    }

    Cursor merged(KeyedReader reader) throws IOException {
        return reader.merged(grant, new ListSorter());
    }

    /** Reads both ways, and returns the closed reader that merged, for its figures. */
    KeyedReader readAndCheck(int... winners) throws IOException {
        try (KeyedReader reader = reader(winners)) {
            assertSameRecords(Pair.drain(reader.unordered()), winners);
        }
        KeyedReader reader = reader(winners);
        try (reader) {
            List<Pair> read = Pair.drain(merged(reader));
            assertEquals(reader.records(), read.size());
            assertMerged(read, winners);
        }
        assertEquals(0, job.transport.buffers().lent(), "buffers still lent");
        return reader;
    }

    void assertMerged(List<Pair> read, int... winners) {
        for (int index = 1; index < read.size(); index++) {
            assertTrue(Pair.BY_KEY.compare(read.get(index - 1), read.get(index)) <= 0, "keys in order");
        }
        assertSameRecords(read, winners);
    }

    private void assertSameRecords(List<Pair> read, int... winners) {
        List<Pair> expected = new ArrayList<>();
        Arrays.stream(winners).forEach(attempt -> expected.addAll(written.get(attempt)));
        assertEquals(expected.size(), read.size());
        assertEquals(sumOfHashes(expected), sumOfHashes(read));
    }

    private static long sumOfHashes(List<Pair> pairs) {
        // Mixed, so that a value under another key changes the sum.
        return pairs.stream()
                .mapToLong(pair -> Long.reverse(pair.hashCode() * 0x9E3779B97F4A7C15L))
                .sum();
    }

    private static final class ListSorter implements RecordSorter {
        private final List<Pair> pairs = new ArrayList<>();

        @Override
        public void add(KeyedRecord record) {
            pairs.add(Pair.of(record));
        }

        @Override
        public List<Cursor> sorted() {
            pairs.sort(Pair.BY_KEY);
            return List.of(Pair.cursor(pairs));
        }
    }
}
