package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.protocol.Kind;
import io.shuttle.testing.CountingGrant;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Patience;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One fault, at each point in turn at which it could strike. The job itself checks that no buffer stays lent. */
class EveryPointTest {
    @AutoClose
    private final TestWorker worker;

    @AutoClose
    private final FaultyProxy proxy;

    EveryPointTest() throws IOException {
        worker = new TestWorker();
        proxy = new FaultyProxy(worker);
    }

    @ParameterizedTest
    @EnumSource(names = {"HELLO", "PUSH", "LIST", "FETCH"})
    void replyThatIsCutAtAnyByteIsAskedForAgain(Kind kind) throws IOException {
        AtomicInteger length = new AtomicInteger(1);
        for (int bytes = 0; bytes < length.get(); bytes++) {
            int kept = bytes;
            proxy.heal();
            AtomicInteger replies = proxy.spoil(1, frame -> frame.isReply(kind), frame -> {
                length.set(frame.length());
                frame.cutAfter(kept);
            });
            Job job = new Job(1, proxy.address());
            job.map(1, 16);
            job.readAndCheck();
            assertTrue(replies.get() > 1, "cut after " + kept);
        }
    }

    @Test
    void taskThatThrowsAtAnyPointLeavesNothingBehindAndCanBeRunAgain() throws IOException {
        AtomicInteger checksLeft = new AtomicInteger();
        Patience throwing = new Patience(Patience.DEFAULT_TIMEOUT, () -> {
            if (checksLeft.getAndDecrement() == 0) {
                throw new CancellationException();
            }
        });
        int point = 0;
        for (; checksLeft.get() <= 0; point++) {
            Job job = new Job(50, worker.address());
            CountingGrant grant = new CountingGrant(Long.MAX_VALUE);
            job.grant = grant;
            job.patience = throwing;
            checksLeft.set(point);
            try {
                job.losingMap(3000, 1000);
            } catch (CancellationException expected) {
                // What counts is what it leaves.
            }
            assertTrue(grant.held == 0 && (grant.peak > 0 || checksLeft.get() < 0));

            job.patience = Job.Patiences.NORMAL;
            job.map(3000, 1000);
            job.patience = throwing;
            try {
                job.readAndCheck();
            } catch (CancellationException e) {
                assertEquals(0, job.transport.buffers().lent());
                job.patience = Job.Patiences.NORMAL;
                job.readAndCheck();
            }
        }
        assertTrue(point > 5, point + " points");
    }
}
