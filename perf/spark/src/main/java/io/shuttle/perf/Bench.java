package io.shuttle.perf;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "bench", description = "Times jobs on each contender, in interleaved runs.")
final class Bench implements Callable<Integer> {
    @Mixin
    private Testbed testbed;

    @Parameters(
            paramLabel = "JOB",
            showDefaultValue = Visibility.NEVER,
            completionCandidates = Jobs.JobNames.class,
            description = "Of ${COMPLETION-CANDIDATES}. tpch:q3:q9 takes some of a job's queries. Default: all.")
    private List<Job> jobs = Jobs.BENCHMARKS;

    @Mixin
    private Extent extent;

    @Option(names = "--json", paramLabel = "FILE", description = "Where to write every run's figures.")
    private Path jsonFile = Path.of("build", "perf", "bench.json");

    @Option(
            names = "--jfr",
            paramLabel = "DIR",
            showDefaultValue = Visibility.NEVER,
            description = "Write a flight recording of each JVM here.")
    private Path recordings;

    @Override
    public Integer call() throws Exception {
        List<Double> scales = extent.scales();
        testbed.prepare(List.of(Contender.STOCK, Contender.PLAIN, Contender.BROADCAST_OFF, Contender.SHUTTLE), scales);
        if (recordings != null) {
            Files.createDirectories(recordings);
        }

        Platform platform = Platform.current();
        List<JobResult> results = new ArrayList<>();
        for (Job job : jobs) {
            for (double scale : scales) {
                System.err.printf(
                        "[%d/%d] %s at scale %s%n",
                        results.size() + 1, jobs.size() * scales.size(), job.name(), Tables.plain(scale));
                Rounds rounds = extent.rounds(job.rounds());
                try (Comparison comparison = Comparison.start(testbed, job, scale, this::flags)) {
                    results.add(comparison.measure(rounds));
                }
                // After each job, so that a later failure does not lose it.
                Json.write(jsonFile, Report.of(platform, results));
            }
        }
        System.out.println(Report.of(platform, results).markdown());
        return 0;
    }

    private List<String> flags(String sideName) {
        // Otherwise timed runs would pay for the first touch of heap pages.
        List<String> flags = new ArrayList<>(List.of("-XX:+AlwaysPreTouch"));
        if (recordings != null) {
            Path file = recordings.resolve(sideName + ".jfr").toAbsolutePath();
            flags.add("-XX:StartFlightRecording=settings=profile,filename=" + file);
            flags.add("-Xlog:jfr+startup=off:stderr");
        }
        return flags;
    }
}
