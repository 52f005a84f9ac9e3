package io.shuttle.perf;

import java.util.List;
import java.util.Objects;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;

/** The options that say how large a benchmark's jobs are, and how often they run. */
final class Extent {
    @Option(
            names = "--scale",
            paramLabel = "X",
            split = ",",
            defaultValue = "0.1,1",
            description = "The sizes to run, as multiples of each job's full size.")
    private List<Double> scales;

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

    List<Double> scales() {
        scales.forEach(Extent::requireValid);
        return scales;
    }

    Rounds rounds(Rounds jobsOwn) {
        return new Rounds(
                Objects.requireNonNullElse(warmUps, jobsOwn.warmUps()),
                Objects.requireNonNullElse(runs, jobsOwn.runs()));
    }

    static void requireValid(double scale) {
        if (!(scale > 0 && Double.isFinite(scale))) {
            throw new Failure("--scale must be above 0");
        }
    }
}
