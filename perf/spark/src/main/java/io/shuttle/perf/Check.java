package io.shuttle.perf;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "check",
        description = "Checks that all 22 TPC-H queries give stock Spark's rows, with broadcasts off and on.")
final class Check implements Callable<Integer> {
    /** Every query has rows at this scale. At another, the data may match none. */
    private static final double DEFAULT_SCALE = 0.01;

    /** With broadcasts off, every other query has a sort-merge join or an ORDER BY. */
    private static final Set<String> WITHOUT_SORT = Set.of("q6");

    /** At the default scale some build sides are under this, and the others are broadcast through the worker. */
    private static final String BROADCAST_THRESHOLD = "20k";

    /** Two have no join, and the outer join of q13 could broadcast only its far larger side. */
    private static final Set<String> NO_BROADCAST = Set.of("q1", "q6", "q13");

    /** What Shuttle must have done in a run, besides giving the right rows. */
    private interface Expectation {
        Optional<String> problem(Query query, Outcome outcome);
    }

    @Mixin
    private Testbed testbed;

    @Option(names = "--scale", paramLabel = "X", description = "The TPC-H scale factor.")
    private double scale = DEFAULT_SCALE;

    @Override
    public Integer call() throws Exception {
        testbed.prepare(List.of(Contender.STOCK, Contender.SHUTTLE), List.of(scale));
        List<Query> queries = Jobs.CHECK.queriesAtScale().apply(scale);
        int failed = 0;
        try (Comparison comparison =
                Comparison.start(testbed, Jobs.CHECK, scale, side -> List.of(Comparison.QUICK_JIT))) {
            failed += failures(queries, comparison, Check::missingSort);
            for (Side side : comparison.sides()) {
                side.set("spark.sql.autoBroadcastJoinThreshold", BROADCAST_THRESHOLD);
            }
            failed += failures(queries, comparison, this::missingBroadcast);
        }
        System.out.printf("%d passed, %d failed%n", 2 * queries.size() - failed, failed);
        return failed == 0 ? 0 : 1;
    }

    private int failures(List<Query> queries, Comparison comparison, Expectation expectation)
            throws IOException, InterruptedException {
        int failed = 0;
        for (Query query : queries) {
            if (!passes(query, comparison, expectation)) {
                failed++;
            }
        }
        return failed;
    }

    private boolean passes(Query query, Comparison comparison, Expectation expectation)
            throws IOException, InterruptedException {
        List<Outcome> outcomes = new ArrayList<>();
        for (Side side : comparison.sides()) {
            outcomes.add(side.run(query));
        }
        Outcome last = outcomes.get(outcomes.size() - 1);
        Optional<String> problem =
                Comparison.problem(outcomes).or(() -> emptiness(last)).or(() -> expectation.problem(query, last));
        System.out.printf(
                "%-4s %-4s %s%n", problem.isEmpty() ? "ok" : "FAIL", query.name(), problem.orElse(summary(last)));
        return problem.isEmpty();
    }

    private Optional<String> emptiness(Outcome outcome) {
        boolean wronglyEmpty = scale == DEFAULT_SCALE && outcome.rows().isEmpty();
        return wronglyEmpty ? Optional.of("no rows") : Optional.empty();
    }

    private static Optional<String> missingSort(Query query, Outcome outcome) {
        boolean expected = outcome.contender().sortsOnWorker() && !WITHOUT_SORT.contains(query.name());
        boolean missing = expected && outcome.sample().sortedBytes() == 0;
        return missing ? Optional.of("the worker sorted nothing") : Optional.empty();
    }

    private Optional<String> missingBroadcast(Query query, Outcome outcome) {
        boolean expected =
                scale == DEFAULT_SCALE && outcome.contender().choosesJoins() && !NO_BROADCAST.contains(query.name());
        boolean missing = expected && !outcome.joins().contains("broadcast");
        return missing ? Optional.of("Shuttle broadcast nothing") : Optional.empty();
    }

    private static String summary(Outcome outcome) {
        return "%4d rows, %s pushed, %s sorted, joins %s"
                .formatted(
                        outcome.rows().size(),
                        Table.bytes(outcome.sample().pushedBytes()),
                        Table.bytes(outcome.sample().sortedBytes()),
                        outcome.joins());
    }
}
