package io.shuttle.perf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ContenderTest {
    private static final long OWN_ID = ProcessHandle.current().pid();

    @TempDir
    private Path directory;

    @Test
    void anotherServiceIsNamedByItsFile() throws IOException {
        Contender other = read("# A comment\r\n\r\njars = client.jar \r\npids=%d , %1$d\r\nspark.a  b c \r\n");

        assertEquals("other", other.name());
        assertEquals(List.of(directory.resolve("client.jar")), other.jars());
        assertEquals(Map.of("spark.a", "b c"), other.settings());
        assertEquals(List.of(OWN_ID, OWN_ID), other.processes().ids());
        assertTrue(other.processes().cpuSeconds() > 0);
    }

    @Test
    void mistakesInTheFileAreNamed() {
        Map.of(
                        "pids=%d", "must give jars",
                        "jars=client.jar", "must give pids",
                        "jars=missing.jar\npids=%d", "missing.jar does not exist",
                        "jars=client.jar\npids=9999999999", "not the id of a running process",
                        "jars=client.jar\npids=%d\ncodec=lz4", "'codec', which is not")
                .forEach((text, cause) -> {
                    String message =
                            assertThrows(Failure.class, () -> read(text)).getMessage();
                    assertTrue(message.contains(cause), message);
                });
    }

    @Test
    void loopbackCountsOnceAndALinkInBothDirections() {
        List<String> counters = List.of(
                " face |bytes    packets errs drop fifo frame compressed multicast|bytes",
                "    lo:     100       1    0    0    0     0          0         0      100       1",
                "  wire:20000000000    1    0    0    0     0          0         0        3       1");
        assertEquals(20_000_000_103L, Link.bytesIn(counters));
    }

    private Contender read(String text) throws IOException {
        Files.writeString(directory.resolve("client.jar"), "");
        return Contender.named(Files.writeString(directory.resolve("other.properties"), text.formatted(OWN_ID))
                .toString());
    }
}
