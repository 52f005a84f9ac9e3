package io.shuttle.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.shuttle.protocol.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** The cases that the Go tests run too. */
public final class TestData {
    private TestData() {}

    public static JsonNode read(String name) {
        return read("protocol", name);
    }

    public static JsonNode read(String goPackage, String name) {
        Path path = Path.of(System.getProperty("shuttle.root"), goPackage, "testdata", name);
        try {
            return new ObjectMapper().readTree(path.toFile());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static ByteBuffer bytes(JsonNode hex) {
        String text = hex.asText();
        ByteBuffer bytes = Bytes.allocate(text.length() / 2);
        for (int i = 0; i < text.length(); i += 2) {
            bytes.put((byte) Integer.parseInt(text, i, i + 2, 16));
        }
        return bytes.flip();
    }
}
