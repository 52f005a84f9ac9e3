package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.Job.Patiences;
import io.shuttle.protocol.Kind;
import io.shuttle.read.Cursor;
import io.shuttle.read.KeyedReader;
import io.shuttle.testing.CountingGrant;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.Pair;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A merge that meets trouble goes on at the same chunk, or fails with the error that will mend it. */
class KeyedFaultTest {
    @AutoClose
    private final TestWorker worker;

    @AutoClose
    private final FaultyProxy proxy;

    KeyedFaultTest() throws IOException {
        worker = new TestWorker();
        proxy = new FaultyProxy(worker);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void cutsAndFlippedBitsAreMended(int seed) throws IOException {
        KeyedJob job = new KeyedJob(5, proxy.address());
        job.grant = new CountingGrant(0);
        int attempt = job.map(10_000, 1000);
        Random random = new Random(seed);
        AtomicInteger replies = proxy.count(frame -> frame.isReply(Kind.FETCH));
        // Far enough apart that no chunk is damaged twice running, which would count against the copy.
        AtomicInteger faults = proxy.spoilAll(frame -> frame.isReply(Kind.FETCH) && replies.get() % 11 == 0, frame -> {
            if (random.nextBoolean()) {
                frame.cutAfter(random.nextInt(frame.length()));
            } else {
                frame.flipBit(random.nextInt(frame.length()));
            }
        });
        assertEquals(0, job.readAndCheck(attempt).rawBytes());
        assertTrue(faults.get() > 3);
    }

    @Test
    void batchThatIsSortedInTwiceIsReadOnce() throws IOException {
        KeyedJob job = new KeyedJob(2, proxy.address());
        proxy.spoil(1, frame -> frame.isReply(Kind.PUSH), frame -> frame.cutAfter(0));
        KeyedReader reader = job.readAndCheck(job.map(5000, 1000));
        assertEquals(0, reader.rawBytes());
        assertTrue(worker.pushedBytes() > reader.sortedBytes() + 500_000, "a push was stored twice");
    }

    @Test
    void damagedChunkIsLostData() throws IOException {
        KeyedJob job = new KeyedJob(1, proxy.address());
        job.map(10, 10);
        int winner = job.map(10, 10);
        proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), frame -> frame.flipBit(frame.length() - 1));
        DataLostException lost = assertThrows(DataLostException.class, () -> job.readAndCheck(winner));
        assertEquals(winner, lost.attempt());
        assertTrue(lost.getMessage().contains("checksum does not match"), lost.getMessage());
    }

    @Test
    void crashInTheMiddleOfAMergeIsLostData() throws IOException {
        KeyedJob job = new KeyedJob(2, worker.address());
        try (KeyedReader reader = job.reader(job.map(20_000, 1000))) {
            Cursor cursor = job.merged(reader);
            cursor.next();
            worker.crashAndRestart();
            assertThrows(DataLostException.class, () -> Pair.drain(cursor));
        }
        assertEquals(0, job.job.transport.buffers().lent());
    }

    /** The other copy is in a sorted run, whether the first is or not. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void lossThatANewReadWouldMendIsAnOrdinaryFailure(boolean firstCopyIsSorted) throws IOException {
        try (TestWorker home = firstCopyIsSorted ? new TestWorker() : TestWorker.withoutSorting();
                FaultyProxy toHome = new FaultyProxy(home)) {
            KeyedJob job = new KeyedJob(1, toHome.address(), worker.address());
            job.job.patience = Patiences.SHORT;
            // The home stores the push, and the writer, which hears nothing, goes on to the next worker.
            toHome.spoil(1, frame -> frame.isReply(Kind.PUSH), frame -> frame.cutAfter(0));
            int attempt = job.map(100, 10);
            // A reader in another JVM has not seen the home fail.
            job.job.transport = new Transport();

            try (KeyedReader reader = job.reader(attempt)) {
                home.crashAndRestart();
                ShuttleException failure = assertThrows(ShuttleException.class, () -> Pair.drain(job.merged(reader)));
                assertTrue(failure.getMessage().contains("must start again"), failure.getMessage());
            }
            job.readAndCheck(attempt);
        }
    }

    @Test
    void closedReaderFetchesNothing() throws IOException {
        KeyedJob job = new KeyedJob(1, worker.address());
        KeyedReader reader = job.reader(job.map(5000, 1000));
        Cursor cursor = job.merged(reader);
        cursor.next();
        reader.close();
        assertThrows(ShuttleException.class, () -> Pair.drain(cursor));
        assertEquals(0, job.job.transport.buffers().lent());
    }
}
