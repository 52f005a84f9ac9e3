package io.shuttle.perf;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** All contenders, started alike for one job. The first is the baseline. */
final class Comparison implements AutoCloseable {
    /** Leaves out the optimizing compiler, which short runs pay for and never gain from. */
    static final String QUICK_JIT = "-XX:TieredStopAtLevel=1";

    private final List<Side> sides = new ArrayList<>();

    private Comparison() {}

    /**
     * Starts every contender.
     *
     * @param flagsOfSide further JVM flags, given a name that is unique to the job and the side
     */
    static Comparison start(Testbed testbed, Job job, double scale, Function<String, List<String>> flagsOfSide)
            throws Exception {
        Comparison comparison = new Comparison();
        try {
            comparison.startSides(testbed, job, scale, flagsOfSide);
            return comparison;
        } catch (Exception error) {
            comparison.close();
            throw error;
        }
    }

    List<Side> sides() {
        return sides;
    }

    /** Finds the first run that differs from the baseline's, or that went around its worker. */
    static Optional<String> problem(List<Outcome> outcomes) {
        return outcomes.stream()
                .flatMap(outcome -> outcome.problem(outcomes.get(0)).stream())
                .findFirst();
    }

    @Override
    public void close() {
        sides.forEach(Side::close);
    }

    private void startSides(Testbed testbed, Job job, double scale, Function<String, List<String>> flagsOfSide)
            throws Exception {
        String tables = job.input() == Job.Input.TPCH_TABLES ? testbed.tpchTables(scale) : null;
        for (Contender contender : testbed.contenders) {
            Side side = new Side(contender);
            sides.add(side);
            List<String> flags = jobFlags(job);
            flags.addAll(flagsOfSide.apply(job.name() + "-" + sides.size() + "-" + contender.name()));
            side.start(testbed, flags);
        }
        if (tables != null) {
            for (Side side : sides) {
                side.registerTpch(tables);
            }
        }
    }

    /** The heap is fixed, or the collections between runs would shrink it. */
    private static List<String> jobFlags(Job job) {
        List<String> flags = new ArrayList<>(SparkProcess.asFlags(job.settings()));
        flags.add("-Xms" + job.heapGibibytes() + "g");
        flags.add("-Xmx" + job.heapGibibytes() + "g");
        return flags;
    }
}
