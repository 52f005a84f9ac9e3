package io.shuttle.flink.batch;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.Shuffle;
import io.shuttle.flink.batch.Script.Step;
import io.shuttle.flink.testing.TestTaskManager;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Push;
import io.shuttle.protocol.Status;
import io.shuttle.protocol.Token;
import io.shuttle.read.Fetcher;
import io.shuttle.read.Ledger;
import io.shuttle.read.Locator;
import io.shuttle.read.ReadListener;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Link;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.api.CancelCheckpointMarker;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Seeded properties of the way from Flink's partition, through real workers, to Flink's gate. */
class ProducerOrderTest {
    private static final Transport TRANSPORT = Transport.shared();
    private static final Patience PATIENCE = new Patience(Patience.DEFAULT_TIMEOUT);
    private static final Token TOKEN = Token.random();

    private static TestWorker one;
    private static TestWorker other;
    private static ShuffleEnvironment<ResultPartition, SingleInputGate> taskManager;
    private static LossReports reports;
    private static long shuffles;

    @BeforeAll
    static void start() throws Exception {
        one = new TestWorker("64MiB");
        other = new TestWorker("64MiB");
        taskManager = TestTaskManager.create();
        reports = new LossReports(newShuffle());
    }

    @AfterAll
    static void stop() throws Exception {
        taskManager.close();
        one.close();
        other.close();
    }

    private static Shuffle newShuffle() {
        return new Shuffle(TOKEN, shuffles++, List.of(one.address()));
    }

    @Test
    void everyConsumerSeesEachProducersExactOrder() throws Exception {
        try (FaultyProxy proxy = new FaultyProxy(one)) {
            // A push whose acknowledgement is lost is stored twice, at the same worker or at the next.
            AtomicInteger pushes = new AtomicInteger();
            AtomicInteger repeats = proxy.spoilAll(
                    frame -> frame.isReply(Kind.PUSH) && pushes.incrementAndGet() % 17 == 0,
                    frame -> frame.cutAfter(0));
            for (int seed = 0; seed < 40; seed++) {
                Shuffle shuffle = new Shuffle(TOKEN, shuffles++, List.of(proxy.address(), other.address()));
                writeAndRead(seed, shuffle);
            }
            assertTrue(repeats.get() > 0);
        }
    }

    private void writeAndRead(int seed, Shuffle shuffle) throws Exception {
        Random random = new Random(seed);
        int subpartitions = 1 + random.nextInt(seed % 8 == 0 ? 2000 : 9);
        Edge edge = new Edge(taskManager, shuffle, reports, subpartitions, random.nextBoolean());
        List<Script> scripts = new ArrayList<>();
        List<BatchDescriptor> winners = new ArrayList<>();
        for (int producer = 0, producers = 1 + random.nextInt(4); producer < producers; producer++) {
            while (random.nextInt(3) == 0) {
                new Script(random, subpartitions, 100, 200_000)
                        .play(edge.output(edge.newAttempt(producer)), random.nextBoolean());
            }
            scripts.add(new Script(random, subpartitions, random.nextInt(300), 200_000));
            winners.add(edge.newAttempt(producer));
            scripts.get(producer).play(edge.output(winners.get(producer)), true);
            if (seed % 10 == 5 && producer == 0) {
                spillAll();
            }
        }
        for (int first = 0; first < subpartitions; ) {
            IndexRange range = new IndexRange(first, first + random.nextInt(subpartitions - first));
            List<List<Step>> seen = read(edge.gate(winners, range));
            for (int producer = 0; producer < scripts.size(); producer++) {
                assertOrder(
                        scripts.get(producer), seen.get(producer), range, "seed " + seed + ", producer " + producer);
            }
            first = range.getEndIndex() + 1;
        }
    }

    /** A planned stop moves all that the worker has to files. */
    private static void spillAll() throws IOException {
        other.drain();
        other.start();
        assertTrue(other.metric("shuttle_spill_files") > 0);
    }

    private static void assertOrder(Script script, List<Step> seen, IndexRange range, String where) {
        assertEquals(script.countFor(range), seen.size(), where);
        for (int subpartition = range.getStartIndex(); subpartition <= range.getEndIndex(); subpartition++) {
            assertEquals(Script.seenBy(script.steps, subpartition), Script.seenBy(seen, subpartition), where);
        }
    }

    /** By channel. It checks each record's bytes, that no event splits one, and that each channel ends as it should. */
    private static List<List<Step>> read(SingleInputGate gate) throws Exception {
        int channels = gate.getNumberOfInputChannels();
        List<List<Step>> steps =
                Stream.<List<Step>>generate(ArrayList::new).limit(channels).toList();
        List<List<Object>> endings =
                Stream.<List<Object>>generate(ArrayList::new).limit(channels).toList();
        List<ByteArrayOutputStream> bytes =
                Stream.generate(ByteArrayOutputStream::new).limit(channels).toList();
        try {
            for (Optional<BufferOrEvent> next = gate.pollNext(); next.isPresent(); next = gate.pollNext()) {
                BufferOrEvent item = next.get();
                int channel = item.getChannelInfo().getInputChannelIdx();
                if (item.isBuffer()) {
                    assertEquals(List.of(), endings.get(channel));
                    item.getBuffer().asByteBuf().readBytes(bytes.get(channel), item.getSize());
                    item.getBuffer().recycleBuffer();
                    continue;
                }
                takeRecords(bytes.get(channel), steps.get(channel));
                if (item.getEvent() instanceof CancelCheckpointMarker marker) {
                    steps.get(channel).add(new Step(Script.EVENT, marker.getCheckpointId(), 0));
                } else {
                    endings.get(channel).add(item.getEvent());
                }
            }
            assertTrue(gate.isFinished());
        } finally {
            gate.close();
        }
        endings.forEach(
                ending -> assertEquals(List.of(new EndOfData(StopMode.DRAIN), EndOfPartitionEvent.INSTANCE), ending));
        return steps;
    }

    private static void takeRecords(ByteArrayOutputStream gathered, List<Step> steps) {
        ByteBuffer records = ByteBuffer.wrap(gathered.toByteArray());
        gathered.reset();
        while (records.hasRemaining()) {
            int start = records.position();
            Step step = new Step(records.getInt(start + 4), records.getLong(start + 8), records.getInt(start) - 12);
            assertEquals(step.record(), records.slice(start, 16 + step.bytes()));
            records.position(start + 16 + step.bytes());
            steps.add(step);
        }
    }

    @Test
    void droppingAnyOneBatchIsDetectedBeforeTheFirstRecord() throws Exception {
        Random random = new Random(3);
        IndexRange range = new IndexRange(0, 2);
        Edge edge = new Edge(taskManager, newShuffle(), reports, range.size(), true);
        List<BatchDescriptor> producers = List.of(edge.newAttempt(0), edge.newAttempt(1));
        for (BatchDescriptor producer : producers) {
            Script script = new Script(random, range.size(), 12, 300);
            script.steps.addAll(List.of(
                    new Step(Script.BROADCAST, 1, 70_000), new Step(0, 2, 70_000), new Step(Script.EVENT, 3, 0)));
            script.play(edge.output(producer), true);
            reports.answer(TRANSPORT, PATIENCE, producer.attempt);
        }
        List<Stored> batches = batchesOf(edge.exchange, producers, range);
        assertTrue(batches.size() > 14);

        assertEquals(read(edge.gate(producers, range)), read(copy(batches, producers, range)));
        for (Stored dropped : batches) {
            List<Stored> others =
                    batches.stream().filter(batch -> batch != dropped).toList();
            SingleInputGate gate = copy(others, producers, range);
            PartitionException loss = assertThrows(PartitionException.class, gate::pollNext);
            gate.close();
            assertEquals(producers.get(dropped.batch.map()).getResultPartitionID(), loss.getPartitionId());
        }
    }

    private record Stored(Batch batch, ByteBuffer payload) {}

    private static List<Stored> batchesOf(Exchange exchange, List<BatchDescriptor> producers, IndexRange range)
            throws IOException {
        Ledger ledger = new Ledger();
        for (BatchDescriptor producer : producers) {
            ledger.expect(exchange.sharedPartition(producer.map()), producer.attempt, producer.map());
            for (int subpartition = 0; subpartition < range.size(); subpartition++) {
                ledger.expect(exchange.dataPartition(producer.map(), subpartition), producer.attempt, producer.map());
            }
        }
        List<Stored> stored = new ArrayList<>();
        try (Locator locator = new Locator(TRANSPORT, exchange.shuffle, PATIENCE, ledger);
                Fetcher fetcher = new Fetcher(locator, ReadListener.NONE)) {
            List<Batch> batches = locator.locate();
            fetcher.add(batches);
            for (Batch batch : batches) {
                stored.add(new Stored(
                        batch,
                        ByteBuffer.allocate(batch.storedBytes())
                                .put(fetcher.next())
                                .flip()));
            }
        }
        return stored;
    }

    /** A gate on a new shuffle that has just these batches. */
    private static SingleInputGate copy(List<Stored> batches, List<BatchDescriptor> producers, IndexRange range)
            throws Exception {
        Shuffle shuffle = newShuffle();
        Link link = new Link(TRANSPORT, one.address(), TOKEN, Link.Purpose.PUSH, PATIENCE);
        ByteBuffer buffer = ByteBuffer.allocate(Push.BUFFER_BYTES);
        for (Stored stored : batches) {
            Push push = new Push(buffer, shuffle.scope(), stored.batch.attempt(), stored.batch.map());
            push.nextPayload().put(stored.payload.duplicate());
            push.add(stored.batch.partition(), stored.batch.description());
            link.connection().send(Kind.PUSH, push.meta(), push.data());
            assertEquals(Status.OK, link.connection().receive().status());
        }
        link.release();
        Edge edge = new Edge(taskManager, shuffle, reports, range.size(), true);
        return edge.gate(
                producers.stream()
                        .map(producer ->
                                new BatchDescriptor(producer.job(), producer.getResultPartitionID(), edge.exchange))
                        .toList(),
                range);
    }

    @Test
    void damagedFramesAreDecodedOrRefused() throws Exception {
        ByteBuffer event = EventSerializer.toSerializedEvent(new EndOfData(StopMode.DRAIN));
        ByteBuffer sound = ByteBuffer.allocate(21 + event.remaining());
        sound.put((byte) 0).putInt(3).put(new byte[3]).put((byte) 0).putInt(3).put(new byte[3]);
        sound.put((byte) 1).putInt(event.remaining()).put(event).flip();
        assertEquals(2, Frames.decode(sound).size());

        Random random = new Random(1);
        int refused = 0;
        for (int round = 0; round < 20_000; round++) {
            byte[] damaged = Arrays.copyOf(sound.array(), 1 + random.nextInt(sound.capacity() + 3));
            damaged[random.nextInt(damaged.length)] = (byte) random.nextInt(random.nextBoolean() ? 4 : 256);
            try {
                Frames.decode(ByteBuffer.wrap(damaged));
            } catch (IOException expected) {
                refused++;
            }
        }
        assertTrue(refused > 1000);
    }
}
