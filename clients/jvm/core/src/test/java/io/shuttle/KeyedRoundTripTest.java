package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.protocol.Description;
import io.shuttle.read.KeyedReader;
import io.shuttle.read.Ledger;
import io.shuttle.read.ReadListener;
import io.shuttle.read.RecordReader;
import io.shuttle.testing.CountingGrant;
import io.shuttle.testing.Pair;
import io.shuttle.testing.TestWorker;
import io.shuttle.write.BatchWriter;
import java.io.IOException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KeyedRoundTripTest {
    @AutoClose
    private final TestWorker worker;

    KeyedRoundTripTest() throws IOException {
        worker = new TestWorker();
    }

    @Test
    void losersAndOtherMapsAreLeftOutOfSortedRuns() throws IOException {
        KeyedJob job = new KeyedJob(3, worker.address());
        for (int map = 0; map < 5; map++) {
            job.map(20_000, 30);
        }
        assertEquals(0, job.readAndCheck(0, 2, 4).rawBytes());
        assertEquals(0, job.readAndCheck(1).rawBytes());
        assertEquals(0, job.readAndCheck().records());
        assertTrue(worker.sortedBytes() > 0);
    }

    @Test
    void sortedAndRawRunsMerge() throws IOException {
        try (TestWorker raw = TestWorker.withoutSorting()) {
            KeyedJob job = new KeyedJob(4, worker.address(), raw.address());
            KeyedReader reader = job.readAndCheck(job.map(40_000, 30), job.map(40_000, 200));
            assertEquals(1, (double) reader.sortedBytes() / reader.rawBytes(), 0.05);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 20})
    void equalKeysByTheMillion(int keyBytes) throws IOException {
        KeyedJob job = new KeyedJob(4, worker.address());
        byte[] key = new byte[keyBytes];
        assertEquals(0, job.readAndCheck(job.map(1_000_000, 2, random -> key)).rawBytes());
    }

    /** A record of up to 1 MiB with its lengths is one batch, which a worker can sort. */
    @ParameterizedTest
    @CsvSource({"65532, 0, true", "65533, 0, true", "1048572, 0, true", "1048573, 0, false", "9, 5000000, false"})
    void largeRecordsAmongSmallOnes(int keyBytes, int valueBytes, boolean comeSorted) throws IOException {
        KeyedJob job = new KeyedJob(2, worker.address());
        int large = job.map(6, valueBytes, random -> {
            byte[] key = new byte[keyBytes];
            key[keyBytes - 1] = (byte) random.nextInt();
            return key;
        });
        int mixed = job.map(200, 0, random -> new byte[random.nextInt(20) == 0 ? keyBytes : 3]);
        assertEquals(
                comeSorted, job.readAndCheck(large, mixed, job.map(1000, 10)).rawBytes() == 0);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 6 << 20})
    void runsPastTheBudgetAreSortedAgain(int grantBytes) throws IOException {
        KeyedJob job = new KeyedJob(4000, worker.address());
        CountingGrant grant = new CountingGrant(grantBytes);
        job.grant = grant;
        KeyedReader reader = job.readAndCheck(job.map(120_000, 100));

        // Each run is one chunk, so all that is merged is in memory at once.
        long mergedBytes = reader.sortedBytes() - reader.sortedAgainBytes();
        assertTrue(mergedBytes > grantBytes && mergedBytes < grantBytes + (2 << 20), mergedBytes + " bytes merged");
        assertEquals(grantBytes, grant.peak);
        assertEquals(0, grant.held);
    }

    @Test
    void longRunsAreMergedInLittleMemory() throws IOException {
        KeyedJob job = new KeyedJob(8, worker.address());
        job.grant = new CountingGrant(0);
        int attempt = job.map(200_000, 100);
        KeyedReader whole = job.readAndCheck(attempt);
        assertEquals(0, whole.sortedAgainBytes() + whole.rawBytes());

        long before = worker.fetchedBytes();
        try (KeyedReader reader = job.reader(attempt)) {
            job.merged(reader).next();
            assertTrue(worker.fetchedBytes() - before <= 2 << 20, "it fetches no more than it may hold");
        }
    }

    @Test
    void sortedRunsAreReadFromSpillFiles() throws IOException {
        try (TestWorker small = new TestWorker("64MiB")) {
            KeyedJob job = new KeyedJob(3, small.address());
            KeyedReader reader = job.readAndCheck(job.map(60_000, 1000), job.map(60_000, 1000));
            assertTrue(reader.sortedBytes() > 0 && small.metric("shuttle_spilled_bytes_total") > 0);
        }
    }

    @ParameterizedTest
    @CsvSource({"3, 1, a keyed record is cut short", "4, 2, and claims 2", "4, 1, match their digest"})
    void malformedBatchGivesItsReaderAClearError(int bytes, int records, String reason) throws IOException {
        KeyedJob job = new KeyedJob(1, worker.address());
        int sound = job.map(100, 10);
        try (BatchWriter writer = job.job.batchWriter(1)) {
            writer.write(0, new byte[] {1, 1, 'k', 'v'}, bytes, records, Description.KEYED | Description.LAST, 0);
            writer.finish();
        }
        try (KeyedReader reader = job.reader(sound, 1)) {
            DataLostException error = assertThrows(DataLostException.class, () -> Pair.drain(job.merged(reader)));
            assertEquals(1, error.attempt());
            assertTrue(error.getMessage().contains(reason), error.getMessage());
        }
        job.readAndCheck(sound);
    }

    @Test
    void readerWithNoKeysRefusesSortedRuns() throws IOException {
        KeyedJob keyed = new KeyedJob(1, worker.address());
        Ledger ledger = new Ledger();
        ledger.expect(0, keyed.map(100, 10), 0);
        Job job = keyed.job;
        assertThrows(
                IllegalStateException.class,
                () -> new RecordReader(job.transport, job.shuffle, job.patience, ledger, ReadListener.NONE));
    }
}
