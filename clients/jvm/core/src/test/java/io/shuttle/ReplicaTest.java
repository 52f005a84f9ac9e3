package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.Job.Patiences;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Token;
import io.shuttle.read.Cursor;
import io.shuttle.read.KeyedReader;
import io.shuttle.testing.CountingGrant;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.Pair;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where batches go among three workers, and what a reader makes of losing one. */
class ReplicaTest {
    @AutoClose
    private final TestWorker home;

    @AutoClose
    private final TestWorker next;

    @AutoClose
    private final TestWorker last;

    ReplicaTest() throws IOException {
        home = new TestWorker("64MiB");
        next = new TestWorker("64MiB");
        last = new TestWorker("64MiB");
    }

    private static Shuffle shuffle(int replicas, WorkerAddress... workers) {
        return new Shuffle(Token.random(), 0, List.of(workers), replicas, new Cluster(List.of()));
    }

    private Job job(int replicas) {
        return new Job(1, shuffle(replicas, home.address(), next.address(), last.address()));
    }

    private List<Long> pushedBytes() {
        return List.of(home.pushedBytes(), next.pushedBytes(), last.pushedBytes());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void firstWorkersEachGetEveryBatch(int replicas) throws IOException {
        Job job = job(replicas);
        long bytes = job.map(10_000, 1000)[0];
        job.readAndCheck();

        assertEquals(List.of(bytes, replicas > 1 ? bytes : 0, replicas > 2 ? bytes : 0), pushedBytes());
        assertEquals(bytes, home.fetchedBytes());
    }

    @Test
    void twoAddressesOfOneWorkerAreOneReplica() throws IOException {
        try (FaultyProxy sameAsHome = new FaultyProxy(home)) {
            Job job = new Job(1, shuffle(2, home.address(), sameAsHome.address(), last.address()));
            long bytes = job.map(10_000, 1000)[0];
            assertEquals(List.of(bytes, 0L, bytes), pushedBytes());

            last.kill();
            job.patience = Patiences.SHORT;
            String message =
                    assertThrows(ShuttleException.class, () -> job.map(10, 100)).getMessage();
            assertTrue(message.contains("Fewer than 2") && message.contains("another address"), message);
        }
    }

    @Test
    void workerThatDiesInAWriteLeavesTwoCopiesOfLaterBatches() throws IOException {
        try (FaultyProxy toHome = new FaultyProxy(home)) {
            Job job = new Job(1, shuffle(2, toHome.address(), next.address(), last.address()));
            toHome.spoil(1, frame -> frame.isRequest(Kind.PUSH), frame -> home.kill());
            long bytes = job.map(20_000, 1000)[0];
            assertTrue(next.pushedBytes() >= bytes && last.pushedBytes() >= bytes);

            next.kill();
            job.readAndCheck();
        }
    }

    @Test
    void rawReadCarriesOnFromTheOtherCopy() throws IOException {
        Job job = job(2);
        long bytes = job.map(25_000, 1000)[0];

        job.readAndCheck(job.reader(), home::kill);
        assertTrue(next.fetchedBytes() > 0 && next.fetchedBytes() < bytes);
    }

    @Test
    void sortedReadFailsWithAnOrdinaryErrorAndTheNextSucceeds() throws IOException {
        KeyedJob job = new KeyedJob(1, shuffle(2, home.address(), next.address()));
        job.job.patience = Patiences.SHORT;
        job.grant = new CountingGrant(0);
        int attempt = job.map(10_000, 1000);

        try (KeyedReader reader = job.reader(attempt)) {
            Cursor cursor = job.merged(reader);
            cursor.next();
            home.kill();
            assertThrows(ShuttleException.class, () -> Pair.drain(cursor));
        }
        job.job.patience = Patiences.NORMAL;
        job.readAndCheck(attempt);
    }

    /** An ordinary error would have the engine try the same read until it gave up. */
    @Test
    void twoDamagedCopiesAreLostData() throws IOException {
        try (FaultyProxy toHome = new FaultyProxy(home);
                FaultyProxy toNext = new FaultyProxy(next)) {
            Job job = new Job(1, shuffle(2, toHome.address(), toNext.address()));
            job.map(1, 100);
            for (FaultyProxy proxy : List.of(toHome, toNext)) {
                proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), frame -> frame.flipBit(frame.length() - 1));
            }

            assertThrows(DataLostException.class, job::readAndCheck);
            assertTrue(next.fetchedBytes() > 0);
        }
    }

    @Test
    void readerWaitsForADrainedWorkerToComeBack() throws IOException {
        try (FaultyProxy toNext = new FaultyProxy(next)) {
            Job job = new Job(1, shuffle(1, home.address(), toNext.address()));
            job.map(25_000, 1000);
            // The reader asks the next worker only once it has found the home gone.
            AtomicInteger searches = toNext.spoil(
                    1, frame -> frame.isRequest(Kind.LIST), frame -> CompletableFuture.runAsync(this::startHome));

            job.readAndCheck(job.reader(), home::drain);
            assertTrue(searches.get() > 0 && home.fetchedBytes() > 0);
        }
    }

    private void startHome() {
        try {
            home.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void hugePartitionSpreadsOverTheList() throws IOException {
        Job job = job(1);
        job.compress = false;
        long bytes = job.map(60_000, 1000)[0];
        job.readAndCheck();
        assertTrue(
                next.pushedBytes() > bytes / 8 && last.pushedBytes() > bytes / 8,
                pushedBytes().toString());

        long atHome = home.pushedBytes();
        job.map(10, 100);
        assertEquals(atHome, home.pushedBytes(), "a later writer spreads from its first batch");
    }
}
