package io.shuttle.testing;

import io.shuttle.transport.WorkerAddress;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A worker process on loopback, with a spill directory of its own. */
public final class TestWorker implements AutoCloseable {
    private static final Set<Integer> PORTS_GIVEN = ConcurrentHashMap.newKeySet();

    private final String host;
    private final int port;
    private final int httpPort;
    private final Path directory;
    private final List<String> command = new ArrayList<>();
    private final Thread killAtExit = new Thread(this::kill);
    private volatile Process process;

    public TestWorker() throws IOException {
        this("256MiB");
    }

    public TestWorker(String memory, String... moreFlags) throws IOException {
        this("127.0.0.1", freePort(), null, memory, moreFlags);
    }

    private TestWorker(String host, int port, String spill, String memory, String... moreFlags) throws IOException {
        this(List.of(), host, port, spill, memory, moreFlags);
    }

    private TestWorker(List<String> launcher, String host, int port, String spill, String memory, String... moreFlags)
            throws IOException {
        command.addAll(launcher);
        this.host = host;
        this.port = port;
        this.httpPort = freePort();
        directory = Files.createTempDirectory("shuttle-worker");
        command.addAll(List.of(binary(), "serve", "--listen", host + ":" + port, "--http", host + ":" + httpPort));
        command.addAll(List.of(
                "--memory",
                memory,
                "--spill",
                spill == null ? directory.resolve("spill").toString() : spill));
        command.addAll(List.of(moreFlags));
        Runtime.getRuntime().addShutdownHook(killAtExit);
        start();
    }

    /** One that spills to this URL and nowhere else. */
    public static TestWorker spillingTo(String url, String memory, String... moreFlags) throws IOException {
        return new TestWorker("127.0.0.1", freePort(), url, memory, moreFlags);
    }

    /** One beyond loopback, which needs the flags of a {@link TestAccess}. */
    public static TestWorker in(TestNamespace namespace, String memory, String... moreFlags) throws IOException {
        return new TestWorker(namespace.launcher(), namespace.host(), freePort(), null, memory, moreFlags);
    }

    /** One with the same port at another loopback address, as the workers of one name have. */
    public TestWorker neighbour(String otherHost) throws IOException {
        return new TestWorker(otherHost, port, null, "64MiB");
    }

    /** Never the same twice, since a port that a test holds in reserve still looks free. */
    public static int freePort() throws IOException {
        while (true) {
            try (ServerSocket socket = listenOnFreePort()) {
                if (PORTS_GIVEN.add(socket.getLocalPort())) {
                    return socket.getLocalPort();
                }
            }
        }
    }

    /** One that leaves every run raw. */
    public static TestWorker withoutSorting() throws IOException {
        return new TestWorker("256MiB", "--sort-run", "0");
    }

    static ServerSocket listenOnFreePort() throws IOException {
        return new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"));
    }

    private static String binary() {
        String binary = System.getProperty("shuttle.binary", "build/shuttle");
        if (!Files.isExecutable(Path.of(binary))) {
            throw new AssertionError("No worker at " + binary + ". Run: go build -o build/shuttle ./cmd/shuttle");
        }
        return binary;
    }

    public WorkerAddress address() {
        return WorkerAddress.parse(host + ":" + port);
    }

    public int port() {
        return port;
    }

    /** Starts the worker again after {@link #kill}, with the same address and directory. */
    public void start() throws IOException {
        File log = directory.resolve("log").toFile();
        process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log)
                .start();
        Poll.until("the worker is healthy", () -> !process.isAlive() || isHealthy());
        if (!process.isAlive()) {
            throw new AssertionError("The worker did not start: " + Files.readString(log.toPath()));
        }
    }

    /** As by kill -9. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** As by SIGTERM. It returns when the worker has spilled everything and gone. */
    public void drain() {
        process.destroy();
        Poll.until("the worker has drained", () -> !process.isAlive());
        if (process.exitValue() != 0) {
            throw new AssertionError("The worker's drain ended with status " + process.exitValue());
        }
    }

    public long spilledBytes() {
        return metric("shuttle_spilled_bytes_total");
    }

    public void crashAndRestart() throws IOException {
        kill();
        start();
    }

    /** Puts a file where the spill directory was, so that no spill can succeed. */
    public void breakSpilling() throws IOException {
        Files.move(directory.resolve("spill"), directory.resolve("moved"));
        Files.createFile(directory.resolve("spill"));
    }

    public long pushedBytes() {
        return metric("shuttle_pushed_bytes_total");
    }

    public long fetchedBytes() {
        return metric("shuttle_fetched_bytes_total");
    }

    public long sortedBytes() {
        return metric("shuttle_sorted_bytes_total");
    }

    public long metric(String name) {
        try {
            return get("/metrics")
                    .lines()
                    .filter(line -> line.startsWith(name + " "))
                    .map(line -> (long) Double.parseDouble(line.substring(name.length())))
                    .findFirst()
                    .orElseThrow(() -> new AssertionError("The worker has no metric " + name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean isHealthy() {
        try {
            get("/healthz");
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private String get(String path) throws IOException {
        URI uri = URI.create("http://" + host + ":" + httpPort + path);
        try (InputStream body = uri.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            return new String(body.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    @Override
    public void close() throws IOException {
        kill();
        Runtime.getRuntime().removeShutdownHook(killAtExit);
        try (Stream<Path> paths = Files.walk(directory)) {
            paths.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        }
    }
}
