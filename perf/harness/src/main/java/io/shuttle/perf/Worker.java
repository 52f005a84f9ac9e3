package io.shuttle.perf;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** A Shuttle worker on free ports. */
final class Worker implements Service, AutoCloseable {
    static final String LOOPBACK = "127.0.0.1";

    private static final Duration START_LIMIT = Duration.ofSeconds(20);
    private static final int HTTP_LIMIT_MILLIS = 10_000;

    private final String address;
    private final String httpAddress;
    private final Optional<Path> secretFile;
    private final ChildProcess child;

    Worker(Path binary, String memory, Link link, Path directory) throws IOException {
        // Both sockets are open at once, so that the ports differ.
        try (ServerSocket data = freePort();
                ServerSocket http = freePort()) {
            address = link.workerHost() + ":" + data.getLocalPort();
            httpAddress = link.workerHost() + ":" + http.getLocalPort();
        }
        secretFile = link == Link.LOOPBACK ? Optional.empty() : Optional.of(newSecret(directory));

        List<String> command = new ArrayList<>(link.launcher());
        command.addAll(List.of(
                binary.toAbsolutePath().toString(),
                "serve",
                "--listen=" + address,
                "--http=" + httpAddress,
                "--memory=" + memory,
                "--spill=" + directory.resolve("spill")));
        secretFile.ifPresent(file -> command.add("--secret-file=" + file));
        ProcessBuilder builder = new ProcessBuilder(command).redirectOutput(ProcessBuilder.Redirect.DISCARD);
        child = new ChildProcess("the worker", builder, directory.resolve("worker.log"));
    }

    void awaitReady() throws Exception {
        if (!Poll.until(START_LIMIT, this::isHealthy)) {
            throw child.failure("was not ready in " + START_LIMIT.toSeconds() + " s");
        }
    }

    String address() {
        return address;
    }

    /** Beyond loopback a worker needs one. */
    Optional<Path> secretFile() {
        return secretFile;
    }

    @Override
    public Usage usage() throws IOException {
        String metrics = metrics();
        return new Usage(
                processes().cpuSeconds(),
                sum(metrics, "shuttle_pushed_bytes_total"),
                sum(metrics, "shuttle_fetched_bytes_total"),
                sum(metrics, "shuttle_sorted_bytes_total"),
                sum(metrics, "shuttle_spilled_bytes_total"));
    }

    /** The cache does not count: it gives way whenever a shuffle needs its memory. */
    @Override
    public boolean holdsNoShuffle() throws IOException {
        String metrics = metrics();
        long heldBytes = sum(metrics, "shuttle_memory_used_bytes") - sum(metrics, "shuttle_memory_cached_bytes");
        return heldBytes == 0 && sum(metrics, "shuttle_spill_files") == 0;
    }

    @Override
    public Processes processes() {
        return child.processes();
    }

    /** Kills the worker: a planned stop would spill data that nobody will read. */
    @Override
    public void close() {
        child.kill();
    }

    /** Adds up a Prometheus metric over all its labels. */
    static long sum(String metrics, String name) {
        return metrics.lines()
                .filter(line -> line.startsWith(name + " ") || line.startsWith(name + "{"))
                .map(line -> (long) Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .reduce(Long::sum)
                .orElseThrow(() -> new Failure("the worker has no metric %s", name));
    }

    private boolean isHealthy() throws IOException {
        if (!child.process().isAlive()) {
            throw child.failure("did not start");
        }
        try {
            get("/healthz");
            return true;
        } catch (IOException notYet) {
            return false;
        }
    }

    private String metrics() throws IOException {
        try {
            return get("/metrics");
        } catch (IOException error) {
            throw child.failure("does not answer (" + error + ")");
        }
    }

    private String get(String path) throws IOException {
        URLConnection connection =
                URI.create("http://" + httpAddress + path).toURL().openConnection(Proxy.NO_PROXY);
        connection.setConnectTimeout(HTTP_LIMIT_MILLIS);
        connection.setReadTimeout(HTTP_LIMIT_MILLIS);
        try (InputStream body = connection.getInputStream()) {
            return new String(body.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private static Path newSecret(Path directory) throws IOException {
        return Files.writeString(
                Files.createTempFile(directory, "secret", ""), UUID.randomUUID().toString());
    }

    private static ServerSocket freePort() throws IOException {
        return new ServerSocket(0, 1, InetAddress.getByName(LOOPBACK));
    }
}
