package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.lease.LeaseKeeper;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Token;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class LeaseTest {
    private final Token token = Token.random();

    @AutoClose
    private final TestWorker worker;

    LeaseTest() throws IOException {
        worker = new TestWorker();
    }

    private LeaseKeeper keep(WorkerAddress... workers) throws IOException {
        return LeaseKeeper.start(new Transport(), token, "lease test", List.of(workers));
    }

    private Job written(long shuffle, TestWorker at) throws IOException {
        Job job = new Job(2, new Shuffle(token, shuffle, List.of(at.address())));
        job.map(10, 100);
        return job;
    }

    private boolean isDropped(long shuffle) {
        try {
            written(shuffle, worker);
            return false;
        } catch (IOException e) {
            assertTrue(e.getMessage().contains("DROPPED"), e.getMessage());
            return true;
        }
    }

    @Test
    void dropFreesOneShuffleAndCloseFreesAll() throws IOException {
        try (LeaseKeeper keeper = keep(worker.address())) {
            Job kept = written(1, worker);
            keeper.drop(2);
            Poll.until("shuffle 2 is dropped", () -> isDropped(2));
            kept.readAndCheck();
        }
        assertTrue(isDropped(1));
    }

    @Test
    void restartedWorkerHearsOfAllDropsAgain() throws IOException {
        try (LeaseKeeper keeper = keep(worker.address())) {
            // More ranges than fit one request.
            for (long shuffle = 0; shuffle <= 10_000; shuffle += 2) {
                keeper.drop(shuffle);
            }
            worker.crashAndRestart();
            keeper.drop(20_000);
            Poll.until("the drops are known", () -> isDropped(0) && isDropped(10_000));
            written(9_999, worker).readAndCheck();
        }
    }

    @Test
    void dataOutlivesManyLeases() throws IOException {
        try (TestWorker hasty = new TestWorker("64MiB", "--lease", "1s");
                FaultyProxy proxy = new FaultyProxy(hasty)) {
            AtomicInteger renewals = proxy.count(frame -> frame.isReply(Kind.LEASE));
            LeaseKeeper keeper = keep(proxy.address());
            try (keeper) {
                Job job = written(1, hasty);
                Poll.until("three leases have passed", () -> renewals.get() > 15);
                job.readAndCheck();
            }
        }
    }

    @Test
    void startNeedsOneWorkerAndNamesAllWhenThereIsNone() throws IOException {
        try (TestWorker dead = new TestWorker()) {
            dead.kill();
            keep(dead.address(), worker.address()).close();
            worker.kill();
            String message = assertThrows(ShuttleException.class, () -> keep(dead.address(), worker.address()))
                    .getMessage();
            assertTrue(message.contains(dead.address() + " (") && message.contains(worker.address() + " ("), message);
        }
    }
}
