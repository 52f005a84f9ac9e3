package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.protocol.Kind;
import io.shuttle.read.RecordReader;
import io.shuttle.testing.CountingGrant;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.write.RecordWriter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Shuffles of many shapes, with nothing going wrong. */
class RoundTripTest {
    @AutoClose
    private final TestWorker worker;

    RoundTripTest() throws IOException {
        worker = new TestWorker();
    }

    @ParameterizedTest(name = "{0} partitions, {1} records of {2} bytes, compress {3}")
    @CsvSource({
        "1, 1, 12, true",
        "7, 100000, 100, true",
        "7, 100000, 100, false",
        "3, 30, 65536, true",
        "3, 30, 65537, false",
        "2, 4, 5000000, true",
        "20000, 200000, 400, true"
    })
    void recordsComeBackInOrder(int partitions, int records, int recordBytes, boolean compress) throws IOException {
        Job job = new Job(partitions, worker.address());
        job.compress = compress;
        long stored = Arrays.stream(job.map(records, recordBytes)).sum();
        job.losingMap(records, recordBytes);
        stored += Arrays.stream(job.map(records, recordBytes)).sum();
        job.readAndCheck();

        long raw = 2L * records * recordBytes;
        assertTrue(compress && recordBytes > 12 ? stored < raw : stored == raw, stored + " of " + raw);
        assertEquals(stored, worker.fetchedBytes(), "only the winners are fetched");
    }

    @Test
    void emptyShuffleTouchesNoWorker() throws IOException {
        worker.kill();
        Job job = new Job(3, worker.address());
        assertArrayEquals(new long[3], job.map(0, 100));
        try (RecordReader reader = job.reader()) {
            assertFalse(reader.hasNext());
        }
    }

    @Test
    void streamOfEmptyRecordsHasASize() throws IOException {
        try (RecordWriter writer =
                new RecordWriter(new Job(2, worker.address()).batchWriter(0), MemoryGrant.UNLIMITED)) {
            writer.endRecords(1, 5);
            assertArrayEquals(new long[] {0, 1}, writer.finish());
        }
    }

    @Test
    void unendedRecordIsNotDroppedSilently() throws IOException {
        try (RecordWriter writer =
                new RecordWriter(new Job(1, worker.address()).batchWriter(0), MemoryGrant.UNLIMITED)) {
            writer.append(0, new byte[10], 0, 10);
            assertThrows(IllegalStateException.class, writer::finish);
        }
    }

    @Test
    void tinyPartitionsTakeOneRequestOfEachKindAndTwoConnections() throws IOException {
        try (FaultyProxy proxy = new FaultyProxy(worker)) {
            List<AtomicInteger> counts = new ArrayList<>();
            for (Kind kind : List.of(Kind.HELLO, Kind.PUSH, Kind.LIST, Kind.FETCH)) {
                counts.add(proxy.count(frame -> frame.isRequest(kind)));
            }
            Job job = new Job(200, proxy.address());
            job.map(1000, 50);
            job.map(1000, 50);
            job.readAndCheck();
            assertEquals("[2, 2, 1, 1]", counts.toString());
        }
    }

    @Test
    void moreWorkersThanOpenPushes() throws IOException {
        List<TestWorker> workers = new ArrayList<>();
        try {
            for (int i = 0; i < 10; i++) {
                workers.add(new TestWorker("64MiB"));
            }
            Job job = new Job(30, workers.stream().map(TestWorker::address).toArray(WorkerAddress[]::new));
            long[] sizes = job.map(30_000, 1000);
            job.readAndCheck();
            for (int home = 0; home < 10; home++) {
                assertEquals(
                        sizes[home] + sizes[home + 10] + sizes[home + 20],
                        workers.get(home).pushedBytes());
            }
        } finally {
            for (TestWorker started : workers) {
                started.close();
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"0", "3000000", "1000000000"})
    void writerStaysWithinItsGrantAndGivesItBack(long available) throws IOException {
        CountingGrant grant = new CountingGrant(available);
        Job job = new Job(2000, worker.address());
        job.grant = grant;
        job.map(80_000, 1000);
        job.readAndCheck();
        assertEquals(Math.min(available, 62 << 20), grant.peak);
        assertEquals(0, grant.held);
        assertTrue(grant.requests <= (available > 62 << 20 ? 31 : 8), grant.requests + " requests");
    }

    @Test
    void shuffleLargerThanTheWorkersMemory() throws IOException {
        try (TestWorker small = new TestWorker("64MiB")) {
            Job job = new Job(50, small.address());
            job.compress = false;
            job.map(200_000, 1000);
            job.readAndCheck();
            assertTrue(small.metric("shuttle_spilled_bytes_total") > 100_000_000);
        }
    }
}
