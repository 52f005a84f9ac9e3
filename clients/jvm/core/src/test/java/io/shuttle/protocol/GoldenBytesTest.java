package io.shuttle.protocol;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GoldenBytesTest {
    private static final ByteBuffer NO_DATA = ByteBuffer.allocate(0);

    @Test
    void tokenShowsOnlyTheApplicationId() {
        assertEquals("application " + Golden.VALUES.get("application").asText(), Golden.TOKEN.toString());
    }

    @Test
    void hello() throws ProtocolException {
        assertRequest("hello", Kind.HELLO, Requests.hello(Golden.TOKEN, new byte[0]), NO_DATA);
        JsonNode expected = Golden.values("helloReply");
        assertEquals(1, reply("helloReply").version());
        assertEquals(expected.get("workerId").asLong(), reply("helloReply").workerId());
        assertEquals(expected.get("directory").asText(), reply("helloReply").directory());
        assertEquals(
                Golden.values("helloReply").get("window").asLong(),
                reply("helloReply").windowBytes());
    }

    @Test
    void lease() throws ProtocolException {
        JsonNode lease = Golden.values("lease");
        List<Map.Entry<Long, Long>> dropped = new ArrayList<>();
        lease.get("dropped")
                .forEach(range -> dropped.add(
                        Map.entry(range.get(0).asLong(), range.get(1).asLong())));
        assertRequest("lease", Kind.LEASE, Requests.lease(lease.get("name").asText(), dropped), NO_DATA);
        assertEquals(
                Golden.values("leaseReply").get("milliseconds").asLong(),
                reply("leaseReply").leaseMillis());
        assertEquals(
                Golden.values("leaseReply").get("load").asLong(),
                reply("leaseReply").load());
    }

    @Test
    void longNameIsCutBetweenCharacters() {
        assertEquals(1023, Requests.lease("\u20ac".repeat(1000), List.of()).getShort());
    }

    @Test
    void push() throws ProtocolException {
        long attempt = Golden.VALUES.get("attempt").asLong();
        int map = Golden.VALUES.get("map").asInt();
        Push push = new Push(ByteBuffer.allocateDirect(Push.BUFFER_BYTES), Golden.scope(), attempt, map);
        for (JsonNode batch : Golden.VALUES.get("batches")) {
            ByteBuffer payload = TestData.bytes(batch.get("payload"));
            Description description = new Description(
                    batch.get("sequence").asInt(),
                    batch.get("records").asInt(),
                    payload.remaining(),
                    TestData.bytes(batch.get("raw")).remaining(),
                    batch.get("flags").asInt(),
                    0);
            push.nextPayload().put(payload);
            push.add(batch.get("partition").asInt(), description);
        }
        assertRequest("push", Kind.PUSH, push.meta(), push.data());
        assertEquals(
                Golden.values("pushReply").get("window").asLong(),
                reply("pushReply").windowBytes());
        assertEquals(
                Golden.values("pushReply").get("oversized").toString(),
                Arrays.toString(reply("pushReply").oversizedPartitions()));
    }

    @Test
    void refusals() throws ProtocolException {
        assertEquals("BUSY: no memory", reply("busyReply").refusal());
        assertEquals("MALFORMED: bad frame", reply("goodbye").refusal());
        assertEquals(Kind.GOODBYE, Header.decode(Golden.frame("goodbye")).kind());
    }

    @Test
    void list() throws ProtocolException {
        JsonNode list = Golden.values("list");
        Ranges ranges = new Ranges(
                list.get("firstPartition").asInt(),
                list.get("endPartition").asInt(),
                list.get("firstMap").asInt(),
                list.get("endMap").asInt());
        ByteBuffer meta = Requests.list(
                Golden.SHUFFLE,
                ranges,
                list.get("cursor").asLong(),
                list.get("shared").asBoolean());
        assertRequest("list", Kind.LIST, meta, NO_DATA);
        assertEquals(
                Golden.values("listReply").get("cursor").asLong(),
                reply("listReply").cursor());
    }

    @Test
    void locationsGoWithTheirTables() throws ProtocolException {
        List<Location> locations = reply("listReply").locations("somewhere");
        List<Batch> batches = new ArrayList<>();
        Tables.decode(Golden.data("listReply"), locations, Golden.scope(), 0, batches::add);

        JsonNode expected = Golden.values("listReply").get("locations").get(1);
        Location last = batches.get(batches.size() - 1).run().location();
        assertNull(batches.get(0).run().location());
        assertEquals(expected.get("workerId").asLong(), last.workerId());
        assertEquals(expected.get("offset").asLong(), last.offset());
        assertThrows(
                ProtocolException.class,
                () -> Tables.decode(Golden.data("listReply"), List.of(last), Golden.scope(), 0, batch -> {}));
    }

    @Test
    void messagesLoseTheDirectorysName() {
        String directory = Golden.values("helloReply").get("directory").asText();
        assertEquals(
                "no hdfs://namenode/shuttle/<application>/7 here", Messages.fitForLog("no " + directory + "/7\nhere"));
    }

    @Test
    void listedBatchesDecodeToTheirRawBytes() throws ProtocolException {
        List<Batch> batches = listed(Golden.scope());
        assertEquals(Golden.VALUES.get("batches").size(), batches.size());
        ByteBuffer fetched = Golden.data("fetchReply");
        int offset = 0;
        for (int i = 0; i < batches.size(); i++) {
            Description description = batches.get(i).description();
            ByteBuffer payload = Bytes.slice(fetched, offset, description.storedBytes());
            offset += description.storedBytes();
            assertTrue(batches.get(i).matches(Golden.scope(), payload));
            byte[] raw = new byte[description.rawBytes()];
            Payloads.decode(payload, raw.length, raw, 0);
            assertArrayEquals(
                    TestData.bytes(Golden.VALUES.get("batches").get(i).get("raw"))
                            .array(),
                    raw);
        }
    }

    @Test
    void anotherShufflesTablesDoNotPass() {
        assertThrows(
                ProtocolException.class, () -> listed(new Scope(Golden.TOKEN.applicationId(), Golden.SHUFFLE + 1)));
    }

    @Test
    void fetch() throws ProtocolException {
        // The golden ranges are adjacent, and would be merged. Naming them at different workers keeps them apart.
        List<Batch> batches = listed(Golden.scope());
        Fetch fetch = new Fetch();
        for (int worker = 0; worker < 2; worker++) {
            Batch batch = batches.get(worker);
            Run run = new Run(worker, batch.run().segment(), batch.run().number(), batch.partition(), 2);
            fetch.add(run, batch.offset(), batch.description().storedBytes());
        }
        assertRequest("fetch", Kind.FETCH, fetch.meta(Golden.SHUFFLE), NO_DATA);
    }

    @Test
    void adjacentBatchesBecomeOneRange() throws ProtocolException {
        Fetch fetch = new Fetch();
        for (Batch batch : listed(Golden.scope())) {
            fetch.add(batch.run(), batch.offset(), batch.description().storedBytes());
        }
        assertEquals(8 + 24, fetch.meta(Golden.SHUFFLE).remaining());
        assertEquals(Golden.data("fetchReply").remaining(), fetch.dataBytes());
    }

    private static List<Batch> listed(Scope scope) throws ProtocolException {
        List<Batch> batches = new ArrayList<>();
        Tables.decode(Golden.data("listReply"), List.of(), scope, 0, batches::add);
        return batches;
    }

    private static Reply reply(String name) throws ProtocolException {
        return Golden.reply(Golden.frame(name));
    }

    private static void assertRequest(String name, Kind kind, ByteBuffer meta, ByteBuffer data) {
        ByteBuffer header =
                Header.encode(kind, Golden.values(name).get("requestId").asInt(), meta, data.remaining());
        ByteBuffer frame = ByteBuffer.allocate(header.remaining() + meta.remaining() + data.remaining());
        assertArrayEquals(
                Golden.frame(name).array(),
                frame.put(header).put(meta).put(data).array());
    }
}
