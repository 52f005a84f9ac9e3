package io.shuttle.perf;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine.Option;

/** The options that all commands share, and the directories that they name. */
final class Testbed {
    private static final int EXIT_LIMIT_SECONDS = 10;

    @Option(names = "--worker", paramLabel = "FILE", description = "The worker binary.")
    Path workerBinary = Path.of("dist", "shuttle");

    @Option(names = "--plugin", paramLabel = "JAR", description = "The plugin for this Spark.")
    Path pluginJar = Path.of("dist", "shuttle-spark-" + Platform.sparkLine() + ".jar");

    @Option(names = "--worker-memory", paramLabel = "SIZE", description = "The worker's --memory.")
    String workerMemory = "4GiB";

    @Option(
            names = "--contenders",
            paramLabel = "NAME",
            split = ",",
            defaultValue = "stock,shuttle",
            description = "Of stock, shuttle, sort-off and broadcast-off. The first is the baseline. "
                    + "stock,stock shows the machine's noise.")
    List<Contender> contenders;

    @Option(names = "--directory", paramLabel = "DIR", description = "For TPC-H data and scratch.")
    Path directory = Path.of("build", "perf");

    @Option(names = "--timeout", paramLabel = "SECONDS", description = "The limit for one run.")
    int timeoutSeconds = 1800;

    private Path scratch;

    /** Fails on a bad option before anything slow has started. */
    void validate(double scale) {
        if (!(scale > 0 && Double.isFinite(scale))) {
            throw new Failure("--scale must be above 0");
        }
        if (contenders.stream().anyMatch(Contender::usesWorker)) {
            requireFile(workerBinary, "--worker");
            requireFile(pluginJar, "--plugin");
        }
    }

    SparkProcess startSpark(String name, List<String> flags, List<Path> jars) throws IOException {
        return new SparkProcess(name, flags, jars, newScratch(), Duration.ofSeconds(timeoutSeconds));
    }

    Worker startWorker() throws IOException {
        return new Worker(workerBinary, workerMemory, newScratch());
    }

    /** Returns the tables' directory. A JVM of its own fills it, so that no contender is warmed. */
    String tpchTables(double scale) throws IOException, InterruptedException {
        String factor = BigDecimal.valueOf(scale).stripTrailingZeros().toPlainString();
        String tables = directory.resolve("tpch-" + factor).toAbsolutePath().toString();
        if (!TpchTables.existIn(tables)) {
            System.err.println("Generating TPC-H at scale factor " + factor);
            List<String> flags = scale < 1 ? List.of("-Xmx2g", Comparison.QUICK_JIT) : List.of("-Xmx2g");
            try (SparkProcess generator = startSpark("generator", flags, List.of())) {
                generator.run(driver -> TpchTables.generate(driver.spark(), tables, scale));
            }
        }
        return tables;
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

    private static void requireFile(Path file, String option) {
        if (!Files.isRegularFile(file)) {
            throw new Failure("%s does not exist: run `make dist`, or name it with %s", file, option);
        }
    }
}
