package io.shuttle.perf;

import io.shuttle.perf.FlinkSide.Run;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.util.FileUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line. It prints a Markdown table, with the median of each figure and the range of the times. */
@Command(
        name = "shuttle-perf-flink",
        description = "Compares Flink's own shuffle with Shuttle.",
        showDefaultValues = true,
        mixinStandardHelpOptions = true)
public final class FlinkBench implements Callable<Integer> {
    private static final Duration FREEING_LIMIT = Duration.ofMinutes(1);

    @Parameters(paramLabel = "JOB", description = "The jobs to run. With none, all.")
    private List<String> names = List.of();

    @Mixin
    private Extent extent;

    @Option(names = "--json", paramLabel = "FILE", description = "Where to write every run's figures.")
    private Path jsonFile = Path.of("build", "perf", "bench-flink.json");

    @Option(names = "--worker", paramLabel = "FILE", description = "The worker binary.")
    private Path workerBinary = Path.of("dist", "shuttle");

    @Option(names = "--worker-memory", paramLabel = "SIZE", description = "The worker's --memory.")
    private String workerMemory = "4GiB";

    @Option(names = "--directory", paramLabel = "DIR", description = "For Flink's shuffle files and the worker's.")
    private Path directory = Path.of("build", "perf");

    private final Report report = new Report(new ArrayList<>(), new ArrayList<>());

    private record Report(List<SpeedUp> speedUps, List<Result> jobs) {}

    private record Result(String name, double scale, List<Run> stock, List<Run> shuttle) {}

    private FlinkBench() {}

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new FlinkBench()).execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        Path scratch = Files.createTempDirectory(Files.createDirectories(directory), "flink");
        try {
            List<FlinkJob> jobs = names.stream()
                    .map(name -> Names.find(name, FlinkJob.ALL, FlinkJob::name))
                    .toList();
            System.out.printf(
                    "Flink %s, Java %s, %d cores, a worker with %s.%n%n",
                    EnvironmentInformation.getVersion(),
                    System.getProperty("java.version"),
                    Runtime.getRuntime().availableProcessors(),
                    workerMemory);
            System.out.println(
                    "| job | scale | shuffle | runs | wall s | speed-up | MB/s | p99 ms | JVM CPU s | worker CPU s"
                            + " | produced MB | pushed MB | spilled MB |\n" + "| --- ".repeat(13) + "|");
            for (FlinkJob job : jobs.isEmpty() ? FlinkJob.ALL : jobs) {
                for (double scale : extent.scales()) {
                    Optional<FlinkJob> scaled = job.atScale(scale);
                    if (scaled.isPresent()) {
                        measure(scaled.get(), scale, scratch.toAbsolutePath());
                        Json.write(jsonFile, report);
                    }
                }
            }
            return 0;
        } catch (Failure failure) {
            System.err.println("error: " + failure.getMessage());
            return 1;
        } finally {
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }

    private void measure(FlinkJob job, double scale, Path scratch) throws Exception {
        Rounds rounds = extent.rounds(job.rounds());
        List<Run> stockRuns = new ArrayList<>();
        List<Run> shuttleRuns = new ArrayList<>();
        try (Worker worker = new Worker(workerBinary, workerMemory, Link.LOOPBACK, scratch)) {
            worker.awaitReady();
            try (FlinkSide stock = new FlinkSide(job, null, scratch);
                    FlinkSide shuttle = new FlinkSide(job, worker, scratch)) {
                for (int round = -rounds.warmUps(); round < rounds.runs(); round++) {
                    // The sides take turns to go first.
                    Run first = run(round % 2 == 0 ? stock : shuttle, worker);
                    Run second = run(round % 2 == 0 ? shuttle : stock, worker);
                    if (!first.results().equals(second.results())) {
                        throw new Failure("%s gave %s and %s", job.name(), first.results(), second.results());
                    }
                    if (round >= 0) {
                        stockRuns.add(round % 2 == 0 ? first : second);
                        shuttleRuns.add(round % 2 == 0 ? second : first);
                    }
                }
            }
        }
        Spread speedUp = Spread.of(IntStream.range(0, rounds.runs())
                .mapToDouble(run ->
                        stockRuns.get(run).seconds() / shuttleRuns.get(run).seconds()));
        print(job, scale, "Flink's", stockRuns, "");
        print(job, scale, "Shuttle", shuttleRuns, format(speedUp));
        report.jobs().add(new Result(job.name(), scale, stockRuns, shuttleRuns));
        if (!job.measuresLatency()) {
            report.speedUps().add(new SpeedUp(job.name(), scale, "", "shuttle", speedUp));
        }
    }

    private static Run run(FlinkSide side, Worker worker) throws Exception {
        if (!Poll.until(FREEING_LIMIT, worker::holdsNoShuffle)) {
            throw new Failure("the worker has not freed the last run's data");
        }
        return side.run();
    }

    private static void print(FlinkJob job, double scale, String side, List<Run> runs, String speedUp) {
        Spread latency = spread(runs, Run::p99Millis);
        System.out.printf(
                Locale.ROOT,
                "| %s | %s | %s | %d | %s | %s | %.0f | %s | %.2f | %.2f | %.0f | %.0f | %.0f |%n",
                job.name(),
                scale,
                side,
                runs.size(),
                format(spread(runs, Run::seconds)),
                speedUp,
                job.producedBytes() / 1e6 / spread(runs, Run::seconds).median(),
                Double.isNaN(latency.median()) ? "" : format(latency),
                spread(runs, Run::jvmCpuSeconds).median(),
                spread(runs, Run::workerCpuSeconds).median(),
                job.producedBytes() / 1e6,
                spread(runs, Run::pushedBytes).median() / 1e6,
                spread(runs, Run::spilledBytes).median() / 1e6);
    }

    private static Spread spread(List<Run> runs, ToDoubleFunction<Run> figure) {
        return Spread.of(runs.stream().mapToDouble(figure));
    }

    private static String format(Spread spread) {
        return String.format(Locale.ROOT, "%.2f (%.2f-%.2f)", spread.median(), spread.minimum(), spread.maximum());
    }
}
