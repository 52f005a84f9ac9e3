package io.shuttle.live;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.Shuffle;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Token;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.Frame;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestAccess;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Live streams through a real worker. */
class LiveTest {
    private final List<AutoCloseable> resources = new ArrayList<>();
    private final CompletableFuture<IOException> writerFailure = new CompletableFuture<>();
    private final Transport transport = new Transport();
    private Duration timeout = Patience.DEFAULT_TIMEOUT;
    private Token token = Token.random();
    private long attempts;

    private <T extends AutoCloseable> T closing(T resource) {
        resources.add(0, resource);
        return resource;
    }

    @AfterEach
    void closeAll() throws Exception {
        for (AutoCloseable resource : resources) {
            resource.close();
        }
    }

    private LiveOutput open(int partitions, WorkerAddress... workers) throws IOException {
        Shuffle shuffle = new Shuffle(token, 1, List.of(workers));
        return LiveOutput.open(transport, shuffle, (int) attempts, attempts++, partitions, new Patience(timeout));
    }

    private LiveWriter writer(LiveOutput output) {
        return closing(LiveWriter.start(output, timeout, writerFailure::complete));
    }

    /** Polls only when the listener has spoken, as an engine does, so a lost notice hangs. */
    private final class Tap {
        final Semaphore notices = new Semaphore(0);
        final LiveStream stream;

        Tap(LiveReader reader, LiveOutput output, int partition) {
            stream = reader.open(output, partition, notices::release);
        }

        Tap(LiveOutput output, int partition) {
            this(closing(new LiveReader(1 << 20, 1, timeout)), output, partition);
        }

        byte[] next() throws IOException {
            byte[] message;
            while ((message = stream.poll()) == null && !stream.isEnded()) {
                notices.acquireUninterruptibly();
            }
            return message == null ? stream.poll() : message;
        }

        String failure() {
            return assertThrows(IOException.class, () -> {
                        while (next() != null) {}
                    })
                    .getMessage();
        }
    }

    private static byte[] message(Random random) {
        byte[] message = new byte
                [random.nextInt(50) == 0 ? LiveWriter.MAX_MESSAGE_BYTES : random.nextInt(1 << random.nextInt(16))];
        random.nextBytes(message);
        return message;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void streamsOfTwoWorkersKeepTheirOrderWithATinyBudget(boolean tls, @TempDir Path directory) throws Exception {
        String[] flags = {};
        if (tls) {
            TestAccess access = new TestAccess(directory, "ip:127.0.0.1");
            token = access.access().grant(token);
            flags = access.workerFlags();
        }
        TestWorker first = closing(new TestWorker("32MiB", flags));
        TestWorker second = closing(new TestWorker("32MiB", flags));
        LiveReader reader = closing(new LiveReader(1, 12, timeout));
        List<List<Tap>> taps = new ArrayList<>();
        List<CompletableFuture<?>> writing = new ArrayList<>();
        for (int producer = 0; producer < 4; producer++) {
            LiveOutput output = open(3, first.address(), second.address());
            taps.add(List.of(new Tap(reader, output, 0), new Tap(reader, output, 1), new Tap(reader, output, 2)));
            writing.add(writeInBackground(writer(output), new Random(producer)));
        }
        for (int producer = 3; producer >= 0; producer--) {
            Random random = new Random(producer);
            for (int index = 0; index < 1000; index++) {
                assertArrayEquals(
                        message(random), taps.get(producer).get(index % 3).next());
            }
            for (Tap tap : taps.get(producer)) {
                assertNull(tap.next());
            }
            writing.get(producer).join();
        }
        assertTrue(first.pushedBytes() > 32 << 20 && second.pushedBytes() > 32 << 20);
        assertEquals(0, first.spilledBytes());
        Poll.until("all is trimmed", () -> first.metric("shuttle_memory_used_bytes") == 0);
    }

    private static CompletableFuture<?> writeInBackground(LiveWriter writer, Random random) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        new Thread(() -> {
                    try {
                        for (int index = 0; index < 1000; index++) {
                            writer.available().join();
                            writer.write(index % 3, ByteBuffer.wrap(message(random)));
                        }
                        done.complete(writer.finish().join());
                    } catch (IOException | RuntimeException e) {
                        done.completeExceptionally(e);
                    }
                })
                .start();
        return done;
    }

    @Test
    void slowReaderStopsItsWriterUntilItCatchesUpOrLeaves() throws Exception {
        TestWorker worker = closing(new TestWorker("32MiB"));
        FaultyProxy proxy = closing(new FaultyProxy(worker));
        var watches = proxy.count(frame -> frame.isReply(Kind.WATCH));
        LiveOutput output = open(1, proxy.address());
        LiveWriter writer = writer(output);
        Tap tap = new Tap(output, 0);
        int written = 0;
        // The first reply is to the writer's start, and a later one with no progress has waited in vain.
        for (int seen = -1; watches.get() <= seen + 1 || seen < 0; ) {
            for (; writer.isAvailable(); written++) {
                writer.write(0, ByteBuffer.allocate(32 << 10));
                seen = watches.get();
            }
            Thread.onSpinWait();
        }
        assertTrue(written < 96, written + " messages of 32 KiB");
        for (int read = 0; read < written; read++) {
            assertEquals(32 << 10, tap.next().length);
        }
        tap.stream.close();
        for (int index = 0; index < 2000; index++) {
            writer.available().join();
            writer.write(0, ByteBuffer.allocate(32 << 10));
        }
        writer.finish().join();
    }

    @Test
    void writerHearsWhenAllHaveAcknowledgedAndALateReaderGetsEverything() throws Exception {
        LiveOutput output = open(2, closing(new TestWorker("32MiB")).address());
        LiveWriter writer = writer(output);
        Tap early = new Tap(output, 0);
        Tap late = new Tap(output, 1);
        early.stream.acknowledge();
        early.stream.acknowledge();
        writer.write(0, ByteBuffer.allocate(0));
        assertEquals(0, early.next().length);
        assertFalse(writer.acknowledged().isDone());
        late.stream.acknowledge();
        writer.acknowledged().join();

        LiveOutput unread = open(1, output.worker);
        try (LiveWriter gone = writer(unread)) {
            gone.write(0, ByteBuffer.wrap(new byte[] {1}), ByteBuffer.wrap(new byte[] {2}));
            gone.finish().join();
        }
        assertArrayEquals(new byte[] {1, 2}, new Tap(unread, 0).next());
    }

    @Test
    void lossNeverLooksLikeIdleness() throws Exception {
        TestWorker worker = closing(new TestWorker("32MiB"));
        LiveOutput abandoned = open(1, worker.address());
        Tap tap = new Tap(abandoned, 0);
        try (LiveWriter writer = writer(abandoned)) {
            writer.write(0, ByteBuffer.allocate(1));
            assertEquals(1, tap.next().length);
        }
        assertTrue(tap.failure().contains("MISSING"));
        assertFalse(writerFailure.isDone());

        LiveOutput finished = open(1, worker.address());
        writer(finished).finish().join();
        LiveOutput idle = open(1, worker.address());
        writer(idle);
        worker.crashAndRestart();
        assertTrue(writerFailure.join().getMessage().contains(worker.address().toString()));
        assertTrue(new Tap(finished, 0).failure().contains("the worker has restarted"));
    }

    @Test
    void damagedOrSwallowedReplyFailsTheReader() throws Exception {
        timeout = Duration.ofSeconds(4);
        FaultyProxy proxy = closing(new FaultyProxy(closing(new TestWorker("32MiB"))));
        assertTrue(
                failureWith(proxy, frame -> frame.flipBit(frame.length() - 1)).contains("damaged"));
        assertTrue(failureWith(proxy, Frame::swallow).contains("no answer"));
    }

    private String failureWith(FaultyProxy proxy, Consumer<Frame> fault) throws IOException {
        LiveOutput output = open(1, proxy.address());
        proxy.spoil(1, frame -> frame.isRequest(Kind.APPEND), frame -> frame.flipBit(frame.length() - 1));
        proxy.spoil(1, frame -> frame.isReply(Kind.TAIL) && frame.length() > 1000, fault);
        LiveWriter writer = writer(output);
        writer.write(0, ByteBuffer.allocate(1000));
        writer.finish().join();
        return new Tap(output, 0).failure();
    }

    @Test
    void outputGoesToTheNextWorkerIfItsHomeIsDown() throws Exception {
        TestWorker worker = closing(new TestWorker("32MiB"));
        WorkerAddress dead = WorkerAddress.parse("127.0.0.1:" + TestWorker.freePort());
        assertEquals(worker.address(), open(1, dead, worker.address()).worker);
        String message = assertThrows(IOException.class, () -> open(1, dead)).getMessage();
        assertTrue(message.contains(dead.toString()), message);
    }
}
