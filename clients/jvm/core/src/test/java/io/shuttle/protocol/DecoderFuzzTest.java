package io.shuttle.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.testing.Frame;
import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the bytes, a decoder gives a value within the limits or a ProtocolException. */
class DecoderFuzzTest {
    private static final int ROUNDS = 20_000;
    private static final int FIRST_TABLE_BYTES = 108;
    private static final byte[] RAW = "the quick brown fox ".repeat(50).getBytes(StandardCharsets.US_ASCII);

    private final Random random = new Random(7460);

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
            assertThrows(ProtocolException.class, () -> Tables.decode(tables, Golden.scope(), 0, batch -> {}));
        }
    }

    @Test
    void headersWithSoundChecksums() {
        fuzz(() -> {
            ByteBuffer frame = Golden.frame("helloReply");
            mutate(frame, Header.BYTES);
            Frame.resealHeader(frame);
            Reply reply = Golden.reply(frame);
            assertTrue(reply.dataBytes() >= 0 && reply.dataBytes() <= Limits.DATA_BYTES);
        });
    }

    @Test
    void tablesWithSoundChecksums() {
        fuzz(() -> {
            ByteBuffer tables = Golden.data("listReply");
            mutate(tables, FIRST_TABLE_BYTES);
            tables.putInt(0, Golden.scope().tableChecksum(Bytes.slice(tables, 4, FIRST_TABLE_BYTES - 4)));
            tables.limit(random.nextBoolean() ? tables.capacity() : random.nextInt(tables.capacity()));
            Tables.decode(tables, Golden.scope(), 0, batch -> {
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
            mutate(table, table.capacity());
            table.putInt(0, Golden.scope().tableChecksum(Bytes.slice(table, 4, table.capacity() - 4)));
            Tables.decode(table, Golden.scope(), 0, batch -> {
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
            ByteBuffer file = ByteBuffer.wrap(GoldenSpillFileTest.plain()).order(ByteOrder.LITTLE_ENDIAN);
            int trailerOffset = file.capacity() - Footer.TRAILER_BYTES;
            ByteBuffer trailer = Bytes.slice(file, trailerOffset, Footer.TRAILER_BYTES);
            ByteBuffer last = Bytes.slice(file, trailerOffset - Footer.ENTRY_BYTES, Footer.ENTRY_BYTES);
            long segment = trailer.getLong(Scope.BYTES);
            ByteBuffer victim = random.nextBoolean() ? trailer : last;
            mutate(victim, victim.capacity());
            trailer.putInt(48, Bytes.checksum(Bytes.slice(trailer, 0, 48)));
            last.putInt(32, Footer.entryChecksum(segment, 1, last));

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
            mutate(ByteBuffer.wrap(batch), 6);
            int limit = random.nextInt(batch.length + 1);
            int end = record.parse(Arrays.copyOf(batch, limit), 0, limit);
            assertTrue(end <= limit && record.keyBytes() >= 0 && record.valueBytes() >= 0);
            assertEquals(end, KeyedRecord.size(record.keyBytes(), record.valueBytes()));
        });
    }

    @Test
    void payloadsStayInsideTheirBuffers() {
        byte[] target = new byte[3 * RAW.length];
        fuzz(() -> {
            ByteBuffer payload = compressed();
            mutate(payload, payload.limit());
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

    private void mutate(ByteBuffer bytes, int length) {
        for (int count = 1 + random.nextInt(3); count > 0; count--) {
            bytes.put(random.nextInt(length), (byte) random.nextInt(256));
        }
    }

    /** Both outcomes must occur, or the mutations are not reaching the decoder. */
    private static void fuzz(Round round) {
        int refused = 0;
        for (int i = 0; i < ROUNDS; i++) {
            try {
                round.run();
            } catch (ProtocolException e) {
                refused++;
            }
        }
        assertTrue(refused > 0 && refused < ROUNDS, refused + " refused");
    }

    private interface Round {
        void run() throws ProtocolException;
    }
}
