package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;

/** The options that all commands share, and the directories that they name. */
final class Testbed {
    private static final int EXIT_LIMIT_SECONDS = 10;

    @Option(names = "--worker", paramLabel = "FILE", description = "The worker binary.")
    Path workerBinary = Path.of("dist", "shuttle");

    @Option(names = "--plugin", paramLabel = "JAR", description = "The plugin for this Spark.")
    Path pluginJar = Path.of("dist", "shuttle-spark-" + Platform.sparkLine() + ".jar");

    @Option(
            names = "--worker-memory",
            paramLabel = "SIZE",
            showDefaultValue = Visibility.NEVER,
            description = "The worker's --memory, in place of the job's own, which is mostly 4GiB.")
    private String workerMemory;

    @Option(
            names = "--contenders",
            paramLabel = "NAME",
            split = ",",
            showDefaultValue = Visibility.NEVER,
            description = "Of stock, plain, broadcast-off, sort-off and shuttle, or another service's FILE.properties. "
                    + "The first is the baseline. stock,stock shows the machine's noise.")
    List<Contender> contenders;

    @Option(
            names = "--conf",
            paramLabel = "KEY=VALUE",
            showDefaultValue = Visibility.NEVER,
            description = "A setting for every contender's Spark.")
    Map<String, String> settings = new HashMap<>();

    @Option(names = "--link", description = "Put the worker beyond the rate limit, as `make bench-link` does.")
    private boolean beyondLink;

    @Option(names = "--directory", paramLabel = "DIR", description = "For input tables and scratch.")
    private Path directory = Path.of("build", "perf");

    @Option(names = "--timeout", paramLabel = "SECONDS", description = "The limit for one run.")
    int timeoutSeconds = 1800;

    private Path scratch;

    /** Fails on a bad option before anything slow has started. */
    void prepare(List<Contender> defaultContenders, List<Double> scales) {
        scales.forEach(Extent::requireValid);
        contenders = Objects.requireNonNullElse(contenders, defaultContenders);
        if (contenders.stream().anyMatch(Contender::usesWorker)) {
            existing(workerBinary, "run `make dist`, or name it with --worker");
            existing(pluginJar, "run `make dist`, or name it with --plugin");
        }
    }

    SparkProcess startSpark(String name, List<String> flags, List<Path> jars) throws IOException {
        return new SparkProcess(name, flags, jars, newScratch(), Duration.ofSeconds(timeoutSeconds));
    }

    String workerMemory(Job job) {
        return Objects.requireNonNullElse(workerMemory, job.workerMemory());
    }

    Worker startWorker(Job job) throws IOException {
        return new Worker(workerBinary, workerMemory(job), beyondLink ? Link.LIMITED : Link.LOOPBACK, newScratch());
    }

    /** A JVM of its own fills the directory, so that no contender is warmed. Half-made tables stay in scratch. */
    String directoryOf(Tables tables) throws IOException, InterruptedException {
        Path finished = directory.resolve(tables.name()).toAbsolutePath();
        if (!Files.exists(finished)) {
            System.err.println("Generating " + tables.name());
            String partial = newScratch().resolve("tables").toString();
            try (SparkProcess generator = startSpark("generator", List.of("-Xmx2g"), List.of())) {
                generator.run(driver -> tables.generate(driver.spark(), partial));
            }
            Files.move(Path.of(partial), finished);
        }
        return finished.toString();
    }

    private Path newScratch() throws IOException {
        if (scratch == null) {
            Path parent = Files.createDirectories(directory).toAbsolutePath();
            scratch = Files.createTempDirectory(parent, "scratch-");
            Runtime.getRuntime().addShutdownHook(new Thread(this::cleanUp));
        }
        return Files.createTempDirectory(scratch, "process-");
    }

    /** Runs on Ctrl-C too, when children may still be alive. */
    private void cleanUp() {
        for (ProcessHandle child : ProcessHandle.current().children().toList()) {
            child.destroyForcibly();
            child.onExit()
                    .completeOnTimeout(child, EXIT_LIMIT_SECONDS, TimeUnit.SECONDS)
                    .join();
        }
        FileUtils.deleteQuietly(scratch.toFile());
    }

    static Path existing(Path file, String advice) {
        if (!Files.isRegularFile(file)) {
            throw new Failure("%s does not exist: %s", file, advice);
        }
        return file;
    }
}
