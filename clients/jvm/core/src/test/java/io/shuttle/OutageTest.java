package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertThrows;

import io.shuttle.protocol.Kind;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What a JVM remembers of a worker's failures must neither invent a loss nor hide one. */
class OutageTest {
    @Test
    void twoBriefFailuresFarApartAreNoOutage() throws Exception {
        try (TestWorker home = new TestWorker();
                TestWorker next = new TestWorker();
                FaultyProxy proxy = new FaultyProxy(home)) {
            Job job = new Job(1, proxy.address(), next.address());
            job.patience = new Patience(Duration.ofSeconds(4));
            job.map(100, 100);
            job.transport = new Transport();
            proxy.spoil(1, frame -> frame.isReply(Kind.HELLO), frame -> frame.cutAfter(0));
            job.map(100, 100);
            // The gap is the subject: it is longer than a worker may be out of reach.
            Thread.sleep(1500);
            proxy.spoil(2, frame -> frame.isReply(Kind.HELLO), frame -> frame.cutAfter(0));
            job.readAndCheck();
        }
    }

    @Test
    void aSortedRunThatEveryRetryWouldPickAndNoneCanFetchIsLost() throws Exception {
        try (TestWorker home = new TestWorker();
                TestWorker next = new TestWorker();
                FaultyProxy proxy = new FaultyProxy(home)) {
            KeyedJob keyed = new KeyedJob(1, proxy.address(), next.address());
            keyed.job.patience = Job.Patiences.SHORT;
            proxy.spoil(1, frame -> frame.isReply(Kind.PUSH), frame -> frame.cutAfter(0));
            int attempt = keyed.map(100, 10);
            proxy.spoilAll(frame -> frame.isReply(Kind.FETCH), frame -> frame.cutAfter(30));
            keyed.job.transport = new Transport();
            assertThrows(DataLostException.class, () -> keyed.readAndCheck(attempt));
        }
    }
}
