package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.lease.LeaseKeeper;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Token;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Members;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** One name stands for workers that come and go. Only this test's resolver knows it. */
class MembersTest {
    private final Token token = Token.random();
    private final AtomicInteger lookUps = new AtomicInteger();
    private volatile List<String> addresses = List.of("127.0.0.1");

    @AutoClose
    private final TestWorker first;

    @AutoClose
    private final TestWorker second;

    private final List<WorkerAddress> name;

    MembersTest() throws IOException {
        first = new TestWorker("64MiB");
        second = first.neighbour("127.0.0.2");
        name = WorkerAddress.parseList("workers.invalid:" + first.port());
    }

    private InetAddress[] resolve(String host) throws UnknownHostException {
        List<InetAddress> found = new ArrayList<>();
        for (String literal : addresses) {
            found.add(InetAddress.getByName(literal));
        }
        lookUps.incrementAndGet();
        if (found.isEmpty()) {
            throw new UnknownHostException(host);
        }
        return found.toArray(new InetAddress[0]);
    }

    /** As in a JVM of its own. */
    private Transport transport() {
        return new Transport(new Members(this::resolve, Duration.ofMillis(20)));
    }

    private LeaseKeeper keep(List<WorkerAddress> names) throws IOException {
        return LeaseKeeper.start(transport(), token, "members test", names);
    }

    private void resolveTo(String... literals) {
        addresses = List.of(literals);
        int before = lookUps.get();
        Poll.until("the name has been looked up again", () -> lookUps.get() > before + 2);
    }

    private Job job(Shuffle shuffle) {
        Job job = new Job(2, shuffle);
        job.transport = transport();
        return job;
    }

    private boolean isDroppedAtFirst(long number) {
        try {
            job(new Shuffle(token, number, List.of(first.address()))).map(1, 100);
            return false;
        } catch (IOException e) {
            return e.getMessage().contains("DROPPED");
        }
    }

    @Test
    void nameThatGainsAWorkerPutsItToUseAndAFailedLookUpKeepsIt() throws IOException {
        try (LeaseKeeper keeper = keep(name)) {
            assertEquals(List.of(first.address()), keeper.place(0, 1).workers());
            resolveTo("127.0.0.2", "127.0.0.1");
            Poll.until("the new worker answers", () -> keeper.answeringWorkers() == 2);
            resolveTo();

            Job job = job(keeper.place(2, 1));
            assertEquals(List.of(first.address(), second.address()), job.shuffle.workers());
            job.map(100, 100);
            job.readAndCheck();
            assertTrue(second.fetchedBytes() > 0);
        }
    }

    @Test
    void departedWorkerKeepsItsLeaseWhileAShuffleListsIt() throws IOException {
        try (LeaseKeeper keeper = keep(name)) {
            keeper.place(0, 1);
            resolveTo("127.0.0.2");
            assertEquals(List.of(second.address()), keeper.place(1, 1).workers());
            keeper.drop(5);
            Poll.until("the departed worker hears of a drop", () -> isDroppedAtFirst(5));

            keeper.drop(0);
            Poll.until("it hears of its own shuffle's drop", () -> isDroppedAtFirst(0));
            resolveTo("127.0.0.2");
        }
        assertFalse(isDroppedAtFirst(9), "it hears nothing after that");
    }

    @Test
    void tasksGoPastTheListToAMemberThatCameLater() throws IOException {
        Job job = job(new Shuffle(token, 0, List.of(first.address()), 1, new Cluster(name)));
        addresses = List.of("127.0.0.1", "127.0.0.2");
        first.kill();
        job.map(1000, 100);

        job.transport = transport();
        job.readAndCheck();
        assertEquals(second.pushedBytes(), second.fetchedBytes());
    }

    @Test
    void readerDoesNotWaitForAnAddressThatNeverAnswered() throws IOException {
        Job job = job(new Shuffle(token, 0, List.of(first.address()), 1, new Cluster(name)));
        job.map(10, 100);
        first.crashAndRestart();
        second.kill();
        addresses = List.of("127.0.0.1", "127.0.0.2");

        long start = System.nanoTime();
        String message =
                assertThrows(DataLostException.class, job::readAndCheck).getMessage();
        assertTrue(message.contains(second.address().toString()), message);
        assertTrue(System.nanoTime() - start < job.patience.workerNanos() / 2);
    }

    @Test
    void nameWithNoAddressIsNamedAtStart() {
        addresses = List.of();

        String message = assertThrows(NoWorkerException.class, () -> keep(name)).getMessage();
        assertTrue(message.contains(name.get(0) + " (unknown host)"), message);
    }

    @Test
    void listHasEachWorkerOnceAndNoneThatTakesNoPushes() throws IOException {
        try (FaultyProxy sameAsFirst = new FaultyProxy(first);
                TestWorker third = new TestWorker("64MiB");
                FaultyProxy toThird = new FaultyProxy(third)) {
            toThird.spoilAll(frame -> frame.isReply(Kind.LEASE), frame -> frame.reportLoad(-1));

            try (LeaseKeeper keeper =
                    keep(List.of(first.address(), sameAsFirst.address(), toThird.address(), second.address()))) {
                assertEquals(3, keeper.answeringWorkers());
                assertEquals(
                        List.of(first.address(), second.address()),
                        keeper.place(0, 1).workers());
            }
        }
    }

    @Tag("slow")
    @Test
    void busiestOfSeventeenWorkersGetsNoShuffle() throws IOException {
        List<TestWorker> idle = new ArrayList<>();
        try (FaultyProxy busy = new FaultyProxy(first)) {
            busy.spoilAll(frame -> frame.isReply(Kind.LEASE), frame -> frame.reportLoad(Integer.MAX_VALUE));
            List<WorkerAddress> members = new ArrayList<>(List.of(busy.address()));
            while (idle.size() < 16) {
                idle.add(new TestWorker("32MiB"));
                members.add(idle.get(idle.size() - 1).address());
            }

            try (LeaseKeeper keeper = keep(members)) {
                assertEquals(
                        Set.copyOf(members.subList(1, 17)),
                        Set.copyOf(keeper.place(0, 1).workers()));
            }
        } finally {
            for (TestWorker worker : idle) {
                worker.close();
            }
        }
    }

    /** All but two of the addresses are on loopback with nothing behind them. */
    @Test
    void thousandMembersTakeFewThreads() throws IOException {
        addresses = IntStream.range(0, 1000)
                .mapToObj(index -> "127.0." + index / 250 + "." + (index % 250 + 1))
                .collect(Collectors.toList());

        try (LeaseKeeper keeper = keep(name)) {
            assertEquals(2, keeper.place(0, 1).workerCount());
            long threads = Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().startsWith("shuttle-lease"))
                    .count();
            assertTrue(threads <= 40, threads + " threads");
        }
    }
}
