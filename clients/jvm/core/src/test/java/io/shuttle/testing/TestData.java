package io.shuttle.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** The cases that the Go tests run too. */
public final class TestData {
    private TestData() {}

    public static JsonNode read(String name) {
        Path path = Path.of(System.getProperty("shuttle.root"), "protocol", "testdata", name);
        try {
            return new ObjectMapper().readTree(path.toFile());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
