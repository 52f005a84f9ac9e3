package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * What lies between an engine and its worker.
 *
 * @param launcher goes before the worker's command
 */
record Link(String workerHost, List<String> launcher) {
    static final Link LOOPBACK = new Link(Worker.LOOPBACK, List.of());

    /** The far end of the pair of network namespaces that `make link` sets up. */
    static final Link LIMITED = new Link("10.74.60.2", List.of("ip", "netns", "exec", "shuttle-far"));

    private static final Path COUNTERS = Path.of("/proc/net/dev");
    private static final int RECEIVED_COLUMN = 1;
    private static final int SENT_COLUMN = 9;

    /** All that this network namespace has sent and received, with headers, or 0 on a system that does not tell. */
    static long bytesOnTheWire() throws IOException {
        return Files.exists(COUNTERS) ? bytesIn(Files.readAllLines(COUNTERS)) : 0;
    }

    /** Loopback receives just what it sends, and that counts once. */
    static long bytesIn(List<String> counters) {
        return counters.stream()
                .filter(line -> line.contains(":"))
                .map(line -> line.strip().split("[:\\s]+"))
                .mapToLong(columns -> Long.parseLong(columns[SENT_COLUMN])
                        + (columns[0].equals("lo") ? 0 : Long.parseLong(columns[RECEIVED_COLUMN])))
                .sum();
    }
}
