package io.shuttle.read;

import static io.shuttle.testing.TestData.bytes;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Chunk;
import io.shuttle.protocol.KeyedRecord;
import io.shuttle.protocol.Tables;
import io.shuttle.protocol.Token;
import io.shuttle.testing.Fuzz;
import io.shuttle.testing.Pair;
import io.shuttle.testing.TestData;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Reads the golden sorted run, and runs that a faulty worker might have made of it, with sound checksums. */
class RunCursorTest {
    private final JsonNode golden = TestData.read("sorted.json");
    private final Shuffle shuffle = new Shuffle(
            new Token(bytes(golden.get("token")).array()),
            golden.get("shuffle").asLong(),
            WorkerAddress.parseList("127.0.0.1"));
    private final List<Batch> batches = new ArrayList<>();

    RunCursorTest() throws IOException {
        Tables.decode(bytes(golden.get("table")), List.of(), shuffle.scope(), 0, batches::add);
    }

    @Test
    void keepsOnlyTheAcceptedBatches() throws IOException {
        String last = "z".repeat(40) + "=";
        assertEquals("=4 apple=2 apple=3 pear=1 " + last, read(batches, chunks()));
        assertEquals("apple=2 pear=1", read(batches.subList(0, 1), chunks()));
        assertEquals("=4 apple=3 " + last, read(batches.subList(1, 2), chunks()));
    }

    @Test
    void skipsChunksWithNoAcceptedBatch() {
        assertEquals(1, new SortedRun(batches.subList(0, 1)).chunks.size());
        assertEquals(2, new SortedRun(batches.subList(1, 2)).chunks.size());
    }

    @Test
    void namesWhatIsWrong() {
        assertRefused("out of order", 1, 4, 'a');
        assertRefused("do not match their digest", 0, 4, '5');
        assertRefused("a record too many for batch 0", 0, 0, 0);
        assertRefused("a record too many for batch 9", 1, 0, 9);
        assertRefused("more records than it claims", 1, 2, 39);
        assertRefused("cut short", 1, 2, 41);
    }

    @Test
    @Tag("fuzz")
    void mutatedChunksGiveTheRightRecordsOrAnError() throws IOException {
        List<List<Batch>> choices = List.of(batches, batches.subList(1, 2));
        List<String> expected = List.of(read(choices.get(0), chunks()), read(choices.get(1), chunks()));
        Fuzz fuzz = new Fuzz();
        fuzz.run(20_000, DataLostException.class, () -> {
            int choice = fuzz.random.nextInt(choices.size());
            List<byte[]> chunks = chunks();
            byte[] chunk = chunks.get(fuzz.random.nextInt(chunks.size()));
            fuzz.mutate(ByteBuffer.wrap(chunk), chunk.length);
            assertEquals(expected.get(choice), read(choices.get(choice), chunks));
        });
    }

    @Test
    void goldenChunksParseInOrder() throws IOException {
        KeyedRecord record = new KeyedRecord();
        for (JsonNode testCase : TestData.read("sortengine", "records.json").get("cases")) {
            List<Cursor> singles = new ArrayList<>();
            for (JsonNode pair : testCase.findParents("key")) {
                singles.add(Pair.cursor(List.of(new Pair(
                        bytes(pair.get("key")).array(), bytes(pair.get("value")).array()))));
            }
            byte[] chunk = bytes(testCase.get("chunk")).array();
            List<Pair> parsed = new ArrayList<>();
            for (int offset = 0; offset < chunk.length; parsed.add(Pair.of(record))) {
                offset = record.parse(chunk, offset + Chunk.BATCH_INDEX_BYTES, chunk.length);
            }
            assertEquals(
                    parsed, Pair.drain(Merge.of(singles)), testCase.get("name").asText());
        }
    }

    private void assertRefused(String reason, int chunk, int offset, int value) {
        List<byte[]> chunks = chunks();
        chunks.get(chunk)[offset] = (byte) value;
        String message = assertThrows(DataLostException.class, () -> read(batches, chunks))
                .getMessage();
        assertTrue(message.contains(reason), message);
    }

    private List<byte[]> chunks() {
        List<byte[]> chunks = new ArrayList<>();
        golden.get("chunks").forEach(chunk -> chunks.add(bytes(chunk.get("raw")).array()));
        return chunks;
    }

    private String read(List<Batch> accepted, List<byte[]> chunks) throws IOException {
        Iterator<byte[]> rest = chunks.iterator();
        return Pair.drain(new RunCursor(shuffle, new SortedRun(accepted), rest::next)).stream()
                .map(pair -> new String(pair.key, US_ASCII) + "=" + new String(pair.value, US_ASCII))
                .collect(Collectors.joining(" "));
    }
}
