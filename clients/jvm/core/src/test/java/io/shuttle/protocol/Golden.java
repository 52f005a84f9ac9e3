package io.shuttle.protocol;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;

/** The golden frames, and the values that they were made from. */
final class Golden {
    static final JsonNode VALUES = TestData.read("frames.json");
    static final Token TOKEN = new Token(TestData.bytes(VALUES.get("token")).array());
    static final long SHUFFLE = VALUES.get("shuffle").asLong();

    private Golden() {}

    static Scope scope() {
        return new Scope(TOKEN.applicationId(), SHUFFLE);
    }

    static JsonNode values(String frame) {
        return VALUES.get("frames").get(frame);
    }

    static ByteBuffer frame(String name) {
        return TestData.bytes(values(name).get("hex"));
    }

    static Reply reply(ByteBuffer frame) throws ProtocolException {
        Header header = Header.decode(frame);
        int metaBytes = Math.min(header.metaBytes(), frame.capacity() - Header.BYTES);
        return new Reply(header, Bytes.slice(frame, Header.BYTES, metaBytes));
    }

    static ByteBuffer data(String name) throws ProtocolException {
        Header header = Header.decode(frame(name));
        ByteBuffer data = Bytes.slice(frame(name), Header.BYTES + header.metaBytes(), header.dataBytes());
        return Bytes.allocate(data.remaining()).put(data).flip();
    }
}
