package io.shuttle.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.testing.Frame;
import io.shuttle.testing.Fuzz;
import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the bytes, a decoder gives a value within the limits or a ProtocolException. */
@Tag("fuzz")
class DecoderFuzzTest {
    private static final int ROUNDS = 20_000;
    private static final int FIRST_TABLE_BYTES = 108;
    private static final byte[] RAW = "the quick brown fox ".repeat(50).getBytes(StandardCharsets.US_ASCII);

    private final Fuzz fuzz = new Fuzz();
    private final Random random = fuzz.random;

    @ParameterizedTest
    @ValueSource(strings = {"helloReply", "leaseReply", "pushReply", "busyReply", "goodbye"})
    void everyFlippedBitInAReplyIsNoticed(String name) {
        for (int bit = 0; bit < 8 * Golden.frame(name).capacity(); bit++) {
            ByteBuffer frame = flip(Golden.frame(name), bit);
            assertThrows(ProtocolException.class, () -> Golden.reply(frame));
        }
    }

    @Test
    void everyFlippedBitInATableIsNoticed() throws ProtocolException {
        for (int bit = 0; bit < 8 * Golden.data("listReply").capacity(); bit++) {
            ByteBuffer tables = flip(Golden.data("listReply"), bit);
            assertThrows(
                    ProtocolException.class, () -> Tables.decode(tables, List.of(), Golden.scope(), 0, batch -> {}));
        }
    }

    @Test
    void headersWithSoundChecksums() {
        fuzz(() -> {
            ByteBuffer frame = Golden.frame("helloReply");
            fuzz.mutate(frame, Header.BYTES);
            Frame.resealHeader(frame);
            Reply reply = Golden.reply(frame);
            assertTrue(reply.dataBytes() >= 0 && reply.dataBytes() <= Limits.DATA_BYTES);
        });
    }

    @Test
    void repliesOfEveryKindWithSoundChecksums() {
        fuzz(() -> {
            byte[] meta = new byte[random.nextInt(64)];
            random.nextBytes(meta);
            Kind kind = Kind.values()[random.nextInt(Kind.values().length)];
            ByteBuffer header = Header.encode(kind, 1, ByteBuffer.wrap(meta), 0);
            header.put(1, (byte) (random.nextBoolean() ? 0 : random.nextInt(20)));
            Frame.resealHeader(header);
            Reply reply = new Reply(
                    Header.decode(header), Bytes.allocate(meta.length).put(meta).flip());
            if (reply.status() != Status.OK) {
                assertTrue(reply.refusal().chars().noneMatch(Character::isISOControl));
            } else {
                readMeta(kind, reply, meta.length);
            }
        });
    }

    private static void readMeta(Kind kind, Reply reply, int bytes) {
        if (kind == Kind.CHALLENGE) {
            assertEquals(32, reply.challenge().length);
        } else if (kind == Kind.HELLO) {
            assertTrue(reply.version() >= 0
                    && reply.windowBytes() >= 0
                    && reply.directory().length() < bytes);
            reply.workerId();
        } else if (kind == Kind.LEASE) {
            assertTrue(reply.leaseMillis() >= 0 && reply.load() >= 0);
        } else if (kind == Kind.PUSH) {
            assertTrue(reply.windowBytes() >= 0 && reply.oversizedPartitions().length < bytes);
        } else if (kind == Kind.APPEND || kind == Kind.WATCH) {
            reply.hasCredit();
            reply.acknowledgedStreams();
        } else if (kind == Kind.LIST) {
            List<Location> locations = reply.locations("hdfs://namenode/shuttle");
            assertTrue(locations.stream().allMatch(location -> location == null || location.offset() >= 0));
            reply.cursor();
        }
    }

    @Test
    void tailEntriesAddUpToTheirData() {
        fuzz(() -> {
            ByteBuffer meta = Bytes.allocate(64);
            for (int handle = 0; handle < 2; handle++) {
                new Description(0, 1, 50, 60, 0, 0).writeTo(meta.putInt(handle));
                meta.putInt(0);
            }
            fuzz.mutate(meta, meta.capacity());
            meta.flip().limit(random.nextBoolean() ? meta.capacity() : random.nextInt(meta.capacity()));
            Reply reply = new Reply(Header.decode(Header.encode(Kind.TAIL, 1, meta, 100)), meta);
            int storedBytes = 0;
            for (Tail.Entry entry : reply.tailEntries()) {
                assertTrue(entry.description.storedBytes() >= 0);
                storedBytes += entry.description.storedBytes();
            }
            assertEquals(100, storedBytes);
        });
    }

    @Test
    void tablesWithSoundChecksums() {
        fuzz(() -> {
            ByteBuffer tables = Golden.data("listReply");
            fuzz.mutate(tables, FIRST_TABLE_BYTES);
            tables.putInt(0, Golden.scope().tableChecksum(Bytes.slice(tables, 4, FIRST_TABLE_BYTES - 4)));
            tables.limit(random.nextBoolean() ? tables.capacity() : random.nextInt(tables.capacity()));
            Tables.decode(tables, List.of(), Golden.scope(), 0, batch -> {
                Description description = batch.description();
                assertTrue(description.storedBytes() >= 0 && description.storedBytes() <= description.rawBytes());
                assertTrue(description.rawBytes() <= Limits.BATCH_RAW_BYTES && description.records() >= 0);
            });
        });
    }

    @Test
    void sortedTablesWithSoundChecksums() {
        ByteBuffer golden = TestData.bytes(TestData.read("sorted.json").get("table"));
        fuzz(() -> {
            ByteBuffer table =
                    Bytes.allocate(golden.capacity()).put(golden.array()).flip();
            fuzz.mutate(table, table.capacity());
            table.putInt(0, Golden.scope().tableChecksum(Bytes.slice(table, 4, table.capacity() - 4)));
            Tables.decode(table, List.of(), Golden.scope(), 0, batch -> {
                for (Chunk chunk : batch.run().chunks()) {
                    assertTrue(chunk.storedBytes() > 0 && chunk.storedBytes() <= chunk.rawBytes());
                    assertTrue(chunk.rawBytes() <= Limits.CHUNK_RAW_BYTES && chunk.records() > 0);
                    assertTrue(chunk.highestBatch() < batch.run().batches()
                            && batch.description().isKeyed());
                }
            });
        });
    }

    @Test
    void footersWithSoundChecksums() {
        fuzz(() -> {
            ByteBuffer file = SpillFiles.plain();
            int trailerOffset = file.capacity() - Footer.TRAILER_BYTES;
            ByteBuffer trailer = SpillFiles.trailer(file);
            ByteBuffer last = SpillFiles.entry(file, 1);
            long segment = trailer.getLong(Scope.BYTES);
            ByteBuffer victim = random.nextBoolean() ? trailer : last;
            fuzz.mutate(victim, victim.capacity());
            SpillFiles.reseal(file);

            Footer footer = new Footer(trailer, file.capacity(), Golden.scope(), segment);
            assertTrue(footer.entryOffset(0) >= 0 && footer.entryOffset(footer.runs()) == trailerOffset);
            Footer.Entry entry = footer.entry(1, last);
            assertTrue(entry.offset >= 0 && entry.tableBytes > 0 && entry.tableBytes <= entry.runBytes);
            assertTrue(entry.offset < trailerOffset && entry.runBytes <= footer.entryOffset(0) - entry.offset);
        });
    }

    @Test
    void keyedRecordsStayInsideTheirBatch() {
        KeyedRecord record = new KeyedRecord();
        fuzz(() -> {
            byte[] batch = new byte[400];
            KeyedRecord.writeUpToValue(batch, 0, RAW, random.nextInt(200), random.nextInt(190));
            fuzz.mutate(ByteBuffer.wrap(batch), 6);
            int limit = random.nextInt(batch.length + 1);
            int end = record.parse(Arrays.copyOf(batch, limit), 0, limit);
            assertTrue(end <= limit && record.keyBytes() >= 0 && record.valueBytes() >= 0);
            assertEquals(end, KeyedRecord.size(record.keyBytes(), record.valueBytes()));
        });
    }

    @Test
    void keyedBatchesThatHaveChangedLoseTheirDigest() throws ProtocolException {
        byte[] sound = new byte[3 * (int) KeyedRecord.size(130, 5)];
        for (int offset = 0; offset < sound.length; offset += 5) {
            offset = KeyedRecord.writeUpToValue(sound, offset, RAW, 130, 5);
        }
        int digest = KeyedRecord.digest(sound, sound.length, 3);
        fuzz(() -> {
            byte[] batch = sound.clone();
            batch[random.nextInt(batch.length)] = (byte) random.nextInt(256);
            assertEquals(Arrays.equals(sound, batch), KeyedRecord.digest(batch, batch.length, 3) == digest);
        });
    }

    @Test
    void payloadsStayInsideTheirBuffers() {
        byte[] target = new byte[3 * RAW.length];
        fuzz(() -> {
            ByteBuffer payload = compressed();
            fuzz.mutate(payload, payload.limit());
            Payloads.decode(payload, RAW.length, target, RAW.length);
        });
        Arrays.fill(target, RAW.length, 2 * RAW.length, (byte) 0);
        assertEquals(ByteBuffer.allocate(target.length), ByteBuffer.wrap(target));
    }

    @ParameterizedTest
    @ValueSource(ints = {-500, -1, 1, 100_000})
    void lengthThatLiesIsRefused(int error) {
        int claimed = RAW.length + error;
        ProtocolException refusal = assertThrows(
                ProtocolException.class, () -> Payloads.decode(compressed(), claimed, new byte[claimed], 0));
        assertTrue(refusal.getMessage().contains(claimed + " bytes that it claims"), refusal.getMessage());
    }

    private static ByteBuffer compressed() {
        ByteBuffer payload = ByteBuffer.allocate(Payloads.maxStoredBytes(RAW.length));
        return payload.limit(Payloads.encode(RAW, RAW.length, true, payload));
    }

    private static ByteBuffer flip(ByteBuffer bytes, int bit) {
        return bytes.put(bit / 8, (byte) (bytes.get(bit / 8) ^ 1 << bit % 8));
    }

    private void fuzz(Fuzz.Round round) {
        fuzz.run(ROUNDS, ProtocolException.class, round);
    }
}
