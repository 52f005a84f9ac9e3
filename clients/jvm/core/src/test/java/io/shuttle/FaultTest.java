package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.Job.Patiences;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Status;
import io.shuttle.read.RecordReader;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.Frame;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Patience;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the network and the workers do, a read gives what was written or fails, and leaks no buffer. */
class FaultTest {
    // About 5 MB stored, which is several pushes and several fetches.
    private static final int RECORDS = 10_000;
    private static final int RECORD_BYTES = 1000;

    @AutoClose
    private final TestWorker worker;

    @AutoClose
    private final TestWorker spare;

    @AutoClose
    private final FaultyProxy proxy;

    private final Job alone;
    private final Job withSpare;

    FaultTest() throws IOException {
        worker = new TestWorker();
        spare = new TestWorker();
        proxy = new FaultyProxy(worker);
        alone = new Job(5, proxy.address());
        withSpare = new Job(1, proxy.address(), spare.address());
    }

    private static void write(Job job) throws IOException {
        job.map(RECORDS, RECORD_BYTES);
    }

    private static void writeAndRead(Job job) throws IOException {
        write(job);
        job.readAndCheck();
    }

    private static void assertFails(Class<? extends IOException> type, Executable action, Object... parts) {
        String message = assertThrows(type, action).getMessage();
        for (Object part : parts) {
            assertTrue(message.contains(part.toString()), message);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"HELLO", "PUSH", "LIST", "FETCH"})
    void cutsAndFlippedBitsAreMended(Kind kind) throws IOException {
        Random random = new Random(kind.ordinal());
        for (int round = 0; round < 12; round++) {
            boolean inReply = round % 2 == 0;
            boolean cut = round % 4 < 2;
            // The first rounds hit the header, which is too small a part of a frame to be found by chance.
            int reach = round < 4 ? 24 : Integer.MAX_VALUE;
            proxy.heal();
            AtomicInteger matches =
                    proxy.spoil(1, frame -> inReply ? frame.isReply(kind) : frame.isRequest(kind), frame -> {
                        int index = random.nextInt(Math.min(reach, frame.length()));
                        if (cut) {
                            frame.cutAfter(index);
                        } else {
                            frame.flipBit(index);
                        }
                    });
            Job job = new Job(5, proxy.address());
            job.map(3000, RECORD_BYTES);
            job.readAndCheck();
            assertTrue(matches.get() > 1, "the spoiled frame was sent again");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void networkThatBreaksOftenStillGivesTheRightAnswer(int seed) throws IOException {
        Random random = new Random(seed);
        AtomicInteger cuts =
                proxy.spoilAll(frame -> random.nextInt(12) == 0, frame -> frame.cutAfter(frame.length() / 2));
        Job job = new Job(9, proxy.address(), spare.address());
        for (int map = 0; map < 5; map++) {
            write(job);
        }
        job.readAndCheck();
        assertTrue(cuts.get() > 0);
    }

    @Test
    void lostAcknowledgementStoresABatchTwiceAndItIsReadOnce() throws IOException {
        proxy.spoil(1, frame -> frame.isReply(Kind.PUSH), frame -> frame.cutAfter(0));
        writeAndRead(alone);
        assertTrue(worker.pushedBytes() > worker.fetchedBytes());
    }

    @Test
    void silentWorkerIsPassedBy() throws IOException {
        withSpare.patience = Patiences.SHORT;
        proxy.spoilAll(frame -> frame.isReply(Kind.PUSH), Frame::swallow);
        writeAndRead(withSpare);
        assertTrue(spare.pushedBytes() > 0);
    }

    @ParameterizedTest
    @CsvSource({"1, false", "2, false", "3, true", "4, true", "9, true", "200, true"})
    void refusedPushIsSentAgainWhereItsStatusSays(int status, boolean elsewhere) throws IOException {
        proxy.spoil(3, frame -> frame.isReply(Kind.PUSH), frame -> frame.refuse(status, "not now"));
        writeAndRead(withSpare);
        assertEquals(elsewhere, spare.pushedBytes() > 0);
    }

    @ParameterizedTest
    @CsvSource({"LIST, BUSY", "FETCH, BUSY", "LIST, OVERLOADED", "FETCH, OVERLOADED", "FETCH, MISSING"})
    void refusedReadIsSentAgain(Kind kind, Status status) throws IOException {
        AtomicInteger replies =
                proxy.spoil(1, frame -> frame.isReply(kind), frame -> frame.refuse(status.ordinal(), "no"));
        writeAndRead(alone);
        assertTrue(replies.get() > 1);
    }

    @ParameterizedTest
    @EnumSource(names = {"LIST", "FETCH"})
    void workerThatStaysBusyHasLostNothing(Kind kind) throws IOException {
        write(alone);
        alone.patience = Patiences.SHORT;
        proxy.spoilAll(frame -> frame.isReply(kind), frame -> frame.refuse(Status.BUSY.ordinal(), "no memory"));
        assertFails(ShuttleException.class, alone::readAndCheck, "BUSY: no memory");
    }

    @Test
    void writerGivesUpAndQuotesEveryWorker() {
        withSpare.patience = Patiences.SHORT;
        spare.kill();
        proxy.spoilAll(
                frame -> frame.isReply(Kind.PUSH), frame -> frame.refuse(Status.FULL.ordinal(), "disk\nis full"));
        assertFails(
                ShuttleException.class,
                () -> write(withSpare),
                proxy.address() + " (FULL: disk is full)",
                spare.address() + " (Connection refused)");
    }

    @Test
    void workerThatCannotSpillFailsWritersAndKeepsWhatItTook() throws IOException {
        try (TestWorker small = new TestWorker("64MiB")) {
            small.breakSpilling();
            Job job = new Job(5, small.address());
            write(job);
            job.patience = Patiences.SHORT;
            assertFails(ShuttleException.class, () -> job.losingMap(200_000, RECORD_BYTES), small.address() + " (FULL");
            job.patience = Patiences.NORMAL;
            job.readAndCheck();
        }
    }

    @Test
    void otherVersionFailsAtOnce() {
        proxy.spoilAll(frame -> frame.isReply(Kind.HELLO), frame -> frame.refuse(Status.VERSION.ordinal(), "only 9"));
        assertFails(ShuttleException.class, () -> write(alone), "VERSION: only 9");
    }

    @Test
    void stalePooledConnectionsCostNoFailover() throws IOException {
        writeAndRead(withSpare);
        proxy.cutAllConnections();
        writeAndRead(withSpare);
        assertEquals(0, spare.pushedBytes());
    }

    @Test
    void deadWorkerCostsNoWait() throws IOException {
        worker.kill();
        long start = System.nanoTime();
        writeAndRead(withSpare);
        assertTrue(System.nanoTime() - start < Patiences.NORMAL.workerNanos());
    }

    @Test
    void restartedWorkerHasLostItsData() throws IOException {
        write(alone);
        RecordReader listedBefore = alone.reader();
        worker.crashAndRestart();
        assertFails(DataLostException.class, () -> alone.readAndCheck(listedBefore), "MISSING");
        assertFails(DataLostException.class, alone::readAndCheck, "shuffle 3", "attempt 0");
    }

    @Test
    void onlyTheFirstReaderWaitsForADeadWorker() throws IOException {
        write(alone);
        alone.patience = Patiences.SHORT;
        AtomicInteger tries = proxy.spoilAll(frame -> true, frame -> frame.cutAfter(0));
        long start = System.nanoTime();
        assertFails(DataLostException.class, alone::readAndCheck, proxy.address());
        assertTrue(System.nanoTime() - start >= Patiences.SHORT.workerNanos());

        tries.set(0);
        assertFails(DataLostException.class, alone::readAndCheck, proxy.address());
        assertEquals(1, tries.get());

        proxy.heal();
        alone.readAndCheck();
    }

    @Test
    void workerThatFallsSilentInAReadHasLostItsData() throws IOException {
        write(alone);
        alone.patience = Patiences.SHORT;
        proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), Frame::swallow);
        assertFails(DataLostException.class, alone::readAndCheck, "no answer for 500 ms");
    }

    @Test
    void damagedCopyIsFetchedTwiceAndThenLost() throws IOException {
        alone.map(1, 100);
        AtomicInteger fetches =
                proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), frame -> frame.flipBit(frame.length() - 1));
        assertFails(DataLostException.class, alone::readAndCheck, "checksum does not match");
        assertEquals(2, fetches.get());
    }

    @ParameterizedTest
    @ValueSource(strings = {"damaged", "missing", "cut"})
    void readerTakesAnotherCopy(String fault) throws IOException {
        // The first worker stores the one push but seems to refuse it, so both workers have it.
        proxy.spoilAll(frame -> frame.isReply(Kind.PUSH), frame -> frame.refuse(Status.FULL.ordinal(), "full"));
        withSpare.map(500, RECORD_BYTES);
        proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), frame -> {
            if (fault.equals("damaged")) {
                frame.flipBit(frame.length() - 1);
            } else if (fault.equals("missing")) {
                frame.refuse(Status.MISSING.ordinal(), "gone");
            } else {
                frame.cutAfter(30);
            }
        });
        withSpare.readAndCheck();
        assertTrue(worker.fetchedBytes() > 0 && spare.fetchedBytes() > 0);
    }

    @Test
    void interruptionIsNotLostData() throws IOException {
        write(alone);
        Thread task = Thread.currentThread();
        proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), frame -> {
            frame.swallow();
            task.interrupt();
        });
        try {
            assertThrows(InterruptedIOException.class, alone::readAndCheck);
        } finally {
            proxy.heal();
            assertTrue(Thread.interrupted(), "the thread stays interrupted");
        }
    }

    @Test
    void cancellationEndsAWait() {
        AtomicInteger swallowed = proxy.spoilAll(frame -> frame.isReply(Kind.PUSH), Frame::swallow);
        alone.patience = new Patience(Patience.DEFAULT_TIMEOUT, () -> {
            if (swallowed.get() > 0) {
                throw new CancellationException();
            }
        });
        assertThrows(CancellationException.class, () -> write(alone));
    }
}
