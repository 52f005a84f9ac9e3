package io.shuttle.protocol;

import static io.shuttle.testing.TestData.bytes;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Keyed records, their pushes and a sorted run's table, as the worker's own tests have them. */
class KeyedGoldenTest {
    private final JsonNode records = TestData.read("sortengine", "records.json");
    private final JsonNode sorted = TestData.read("sorted.json");
    private final Scope scope = new Scope(
            bytes(sorted.get("application")).array(), sorted.get("shuffle").asLong());

    @Test
    void recordsAndDigests() throws ProtocolException {
        assertFalse(records.get("cases").isEmpty());
        for (JsonNode testCase : records.get("cases")) {
            for (JsonNode batch : testCase.get("batches")) {
                byte[] expected = bytes(batch.get("batch")).array();
                assertEquals(ByteBuffer.wrap(expected), encode(batch.get("records"), expected.length));
                int digest = KeyedRecord.digest(
                        expected, expected.length, batch.get("records").size());
                assertEquals(batch.get("digest").asLong(), Integer.toUnsignedLong(digest));
            }
        }
    }

    private static ByteBuffer encode(JsonNode records, int batchBytes) {
        ByteBuffer batch = ByteBuffer.allocate(batchBytes);
        for (JsonNode record : records) {
            byte[] key = bytes(record.get("key")).array();
            byte[] value = bytes(record.get("value")).array();
            batch.position(KeyedRecord.writeUpToValue(batch.array(), batch.position(), key, key.length, value.length));
            batch.put(value);
        }
        return batch.flip();
    }

    @Test
    void malformedBatches() {
        assertFalse(records.get("malformed").isEmpty());
        for (JsonNode testCase : records.get("malformed")) {
            byte[] batch = bytes(testCase.get("batch")).array();
            ProtocolException refusal =
                    assertThrows(ProtocolException.class, () -> KeyedRecord.digest(batch, batch.length, 1));
            assertTrue(refusal.getMessage().startsWith("a keyed record"), testCase + ": " + refusal);
        }
    }

    @Test
    void pushes() {
        for (JsonNode batch : sorted.get("batches")) {
            ByteBuffer raw = bytes(batch.get("raw"));
            Description description = new Description(
                    batch.get("sequence").asInt(),
                    batch.get("records").asInt(),
                    raw.remaining(),
                    raw.remaining(),
                    batch.get("flags").asInt(),
                    (int) batch.get("digest").asLong());
            ByteBuffer buffer = ByteBuffer.allocate(Push.BUFFER_BYTES);
            Push push = new Push(
                    buffer,
                    scope,
                    batch.get("attempt").asLong(),
                    batch.get("map").asInt());
            push.nextPayload().put(raw);
            push.add(sorted.get("partition").asInt(), description);

            ByteBuffer header =
                    Header.encode(Kind.PUSH, sorted.get("pushRequestId").asInt(), push.meta(), push.dataBytes());
            ByteBuffer frame = ByteBuffer.allocate(Push.BUFFER_BYTES);
            assertEquals(
                    bytes(batch.get("push")),
                    frame.put(header).put(push.meta()).put(push.data()).flip());
        }
    }

    @Test
    void tableAndChunks() throws ProtocolException {
        List<Batch> batches = new ArrayList<>();
        Tables.decode(bytes(sorted.get("table")), List.of(), scope, 0, batches::add);
        assertEquals(sorted.get("batches").size(), batches.size());
        for (Batch batch : batches) {
            JsonNode expected = sorted.get("batches").get(batch.index());
            assertEquals(expected.get("attempt").asLong(), batch.attempt());
            assertEquals(
                    (int) expected.get("digest").asLong(), batch.description().digest());
            assertTrue(batch.description().isKeyed() && batch.description().isLast());
        }

        List<Chunk> chunks = batches.get(0).run().chunks();
        assertEquals(sorted.get("chunks").size(), chunks.size());
        long offset = bytes(sorted.get("table")).remaining();
        for (int index = 0; index < chunks.size(); index++) {
            assertEquals(offset, chunks.get(index).offset());
            assertChunk(sorted.get("chunks").get(index), chunks.get(index));
            offset += chunks.get(index).storedBytes();
        }
    }

    private void assertChunk(JsonNode expected, Chunk chunk) throws ProtocolException {
        assertEquals(expected.get("records").asInt(), chunk.records());
        assertEquals(expected.get("lowestBatch").asInt(), chunk.lowestBatch());
        assertEquals(expected.get("highestBatch").asInt(), chunk.highestBatch());
        ByteBuffer payload = bytes(expected.get("payload"));
        assertTrue(chunk.matches(scope, payload));
        assertFalse(chunk.matches(scope, Bytes.slice(payload, 1, payload.remaining() - 1)));
        byte[] raw = new byte[chunk.rawBytes()];
        Payloads.decode(payload, raw.length, raw, 0);
        assertEquals(bytes(expected.get("raw")), ByteBuffer.wrap(raw));
    }
}
