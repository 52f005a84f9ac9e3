package io.shuttle.perf;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** All contenders, started alike for one job. The first is the baseline. Shuttle's share one worker. */
final class Comparison implements AutoCloseable {
    /** Leaves out the optimizing compiler, which short runs pay for and never gain from. */
    static final String QUICK_JIT = "-XX:TieredStopAtLevel=1";

    private final Testbed testbed;
    private final Job job;
    private final double scale;
    private final List<Side> sides = new ArrayList<>();

    /** Null if no contender uses one. */
    private Worker worker;

    private double workerReadySeconds;

    private Comparison(Testbed testbed, Job job, double scale) {
        this.testbed = testbed;
        this.job = job;
        this.scale = scale;
    }

    /**
     * Starts every contender.
     *
     * @param flagsOfSide further JVM flags, given a name that is unique to the job and the side
     */
    static Comparison start(Testbed testbed, Job job, double scale, Function<String, List<String>> flagsOfSide)
            throws Exception {
        Comparison comparison = new Comparison(testbed, job, scale);
        try {
            comparison.startSides(flagsOfSide);
            return comparison;
        } catch (Exception error) {
            comparison.close();
            throw error;
        }
    }

    List<Side> sides() {
        return sides;
    }

    JobResult measure(Rounds rounds) throws Exception {
        List<QueryResult> queries = new Timing(job.name(), job.queriesAtScale().apply(scale), sides).measure(rounds);
        return new JobResult(
                job.name(),
                scale,
                job.heapGibibytes(),
                testbed.workerMemory(job),
                workerReadySeconds,
                job.settings(),
                rounds,
                queries);
    }

    /** Finds the first run that differs from the baseline's, or that went around its service. */
    static Optional<String> problem(List<Outcome> outcomes) {
        return outcomes.stream()
                .flatMap(outcome -> outcome.problem(outcomes.get(0)).stream())
                .findFirst();
    }

    @Override
    public void close() {
        sides.forEach(side -> side.spark().close());
        if (worker != null) {
            worker.close();
        }
    }

    private void startSides(Function<String, List<String>> flagsOfSide) throws Exception {
        Tables tables = job.tables() == null ? null : job.tables().apply(scale);
        String directory = tables == null ? null : testbed.directoryOf(tables);
        if (testbed.contenders.stream().anyMatch(Contender::usesWorker)) {
            long start = System.nanoTime();
            worker = testbed.startWorker(job);
            worker.awaitReady();
            workerReadySeconds = (System.nanoTime() - start) / 1e9;
        }
        for (Contender contender : testbed.contenders) {
            String name = String.join("-", job.name(), Tables.plain(scale), "" + (sides.size() + 1), contender.name());
            sides.add(startSide(contender, flagsOfSide.apply(name)));
        }
        for (Side side : sides) {
            // With no tables too, so that no JVM is still starting beside the first run.
            side.spark().run(driver -> {
                if (tables != null) {
                    tables.register(driver.spark(), directory);
                }
            });
        }
    }

    /** The heap is fixed, or the collections between runs would shrink it. */
    private Side startSide(Contender contender, List<String> moreFlags) throws Exception {
        List<String> flags = new ArrayList<>(moreFlags);
        flags.add("-Xms" + job.heapGibibytes() + "g");
        flags.add("-Xmx" + job.heapGibibytes() + "g");
        flags.addAll(SparkProcess.asFlags(job.settings()));
        flags.addAll(SparkProcess.asFlags(testbed.settings));
        flags.addAll(SparkProcess.asFlags(contender.settings()));
        if (!contender.usesWorker()) {
            SparkProcess spark = testbed.startSpark(contender.name(), flags, contender.jars());
            return new Side(contender, spark, contender.processes());
        }
        flags.add("-Dspark.shuttle.workers=" + worker.address());
        worker.secretFile().ifPresent(file -> flags.add("-Dspark.shuttle.secretFile=" + file));
        return new Side(contender, testbed.startSpark(contender.name(), flags, List.of(testbed.pluginJar)), worker);
    }
}
