package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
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
            description = "repartition, tiny, tiny-join, join-spill, join, broadcast-16m, broadcast-64m, "
                    + "broadcast-160m, hold-back, star, tiny-star or tpch. Default: all.")
    private List<String> jobNames = Jobs.BENCHMARKS.stream().map(Job::name).toList();

    @Option(
            names = "--runs",
            paramLabel = "N",
            showDefaultValue = Visibility.NEVER,
            description = "Timed runs, in place of the job's own count. Even counts are fairest.")
    private Integer runs;

    @Option(
            names = "--warm-ups",
            paramLabel = "N",
            showDefaultValue = Visibility.NEVER,
            description = "Untimed runs before them, likewise.")
    private Integer warmUps;

    @Option(
            names = "--scale",
            paramLabel = "X",
            description = "Multiplies each job's size. For tpch it is the scale factor.")
    private double scale = 1;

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
        List<Job> jobs = jobNames.stream().map(Jobs::named).toList();
        testbed.validate(scale);

        if (recordings != null) {
            Files.createDirectories(recordings);
        }

        List<JobResult> results = new ArrayList<>();
        for (Job job : jobs) {
            Rounds rounds = rounds(job);
            try (Comparison comparison = Comparison.start(testbed, job, scale, this::flags)) {
                results.add(new Timing(job, scale, comparison).measure(rounds));
            }
            // After each job, so that a later failure does not lose it.
            report(results).writeJson(jsonFile);
        }
        System.out.println(report(results).markdown());
        return 0;
    }

    private Rounds rounds(Job job) {
        return new Rounds(
                Objects.requireNonNullElse(warmUps, job.rounds().warmUps()),
                Objects.requireNonNullElse(runs, job.rounds().runs()));
    }

    private Report report(List<JobResult> results) throws IOException {
        return new Report(Platform.current(), testbed.workerMemory, scale, results);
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
