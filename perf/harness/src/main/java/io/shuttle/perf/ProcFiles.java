package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Reads "name: value" lines under Linux's /proc, for the facts that Java does not offer. */
final class ProcFiles {
    private ProcFiles() {}

    static Optional<String> field(String file, String name) throws IOException {
        Path path = Path.of("/proc", file);
        if (!Files.exists(path)) {
            return Optional.empty();
        }
        return Files.readAllLines(path).stream()
                .filter(line -> line.startsWith(name))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .findFirst();
    }

    static long kibibytes(String file, String name) throws IOException {
        return Long.parseLong(field(file, name).orElse("0").replace(" kB", ""));
    }
}
