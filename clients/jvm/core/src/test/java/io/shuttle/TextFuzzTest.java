package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.protocol.Token;
import io.shuttle.testing.Fuzz;
import io.shuttle.testing.TestAccess;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever a user types or saves, it is understood or refused with the documented exception. */
@Tag("fuzz")
class TextFuzzTest {
    private final Fuzz fuzz = new Fuzz();

    @TempDir
    Path directory;

    @Test
    void addressesPrintAsTheyParse() {
        fuzz.run(20_000, IllegalArgumentException.class, () -> {
            for (WorkerAddress address : WorkerAddress.parseList(fuzz.mutate("a.example:7460, [::1]:65535,10.0.0.1"))) {
                assertEquals(
                        address.toString(),
                        WorkerAddress.parse(address.toString()).toString());
            }
        });
    }

    @Test
    void secretFiles() {
        Path file = directory.resolve("secret");
        fuzz.run(1000, ShuttleException.class, () -> {
            Files.writeString(file, fuzz.mutate("0123456789abcdef0123456789abcdef\r\n"));
            assertTrue(Access.load(Optional.of(file), Optional.empty())
                    .grant(Token.random())
                    .hasPass());
        });
    }

    @Test
    void authorityFiles() throws IOException {
        Path file = new TestAccess(directory, "dns:localhost").caFile;
        String sound = Files.readString(file);
        fuzz.run(1000, ShuttleException.class, () -> {
            Files.writeString(file, fuzz.mutate(sound));
            assertTrue(Access.load(Optional.empty(), Optional.of(file))
                            .grant(Token.random())
                            .authorities()
                            .length
                    > 0);
        });
    }
}
