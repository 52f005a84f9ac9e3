package io.shuttle.protocol;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;

/** The golden frames, and the values that they were made from. */
final class Golden {
    static final JsonNode VALUES = TestData.read("frames.json");
    static final Token TOKEN = new Token(bytes(VALUES.get("token")).array());
    static final long SHUFFLE = VALUES.get("shuffle").asLong();

    private Golden() {}

    static Scope scope() {
        return new Scope(TOKEN.applicationId(), SHUFFLE);
    }

    static JsonNode values(String frame) {
        return VALUES.get("frames").get(frame);
    }

    static ByteBuffer frame(String name) {
        return bytes(values(name).get("hex"));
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

    static ByteBuffer bytes(JsonNode hex) {
        String text = hex.asText();
        ByteBuffer bytes = Bytes.allocate(text.length() / 2);
        for (int i = 0; i < text.length(); i += 2) {
            bytes.put((byte) Integer.parseInt(text, i, i + 2, 16));
        }
        return bytes.flip();
    }
}
