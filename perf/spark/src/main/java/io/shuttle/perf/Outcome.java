package io.shuttle.perf;

import java.util.List;
import java.util.Optional;

/** What one run of a query gave on one side. */
record Outcome(Contender contender, List<String> rows, List<String> joins, Sample sample, boolean leftShuffleFiles) {
    /** Says why this run must not be believed, if there is a reason. */
    Optional<String> problem(Outcome baseline) {
        return Rows.firstDifference(baseline.rows, rows)
                .or(this::shuffleProblem)
                .map(problem -> contender.name() + ": " + problem);
    }

    /** Says so if Shuttle did not choose the joins that the query is there to measure. */
    Optional<String> joinProblem(Query query) {
        boolean asMeant = !contender.choosesJoins()
                || query.joins().isEmpty()
                || query.joins().equals(joins);
        return asMeant
                ? Optional.empty()
                : Optional.of("%s: the joins were %s, and not %s".formatted(contender.name(), joins, query.joins()));
    }

    private Optional<String> shuffleProblem() {
        if (sample.shuffleBytes() == 0) {
            return Optional.of("nothing was shuffled");
        }
        if (contender.kind() == Contender.Kind.STOCK) {
            return Optional.empty();
        }
        if (contender.usesWorker() && (sample.pushedBytes() == 0 || sample.fetchedBytes() == 0)) {
            return Optional.of("the shuffle did not go through the worker");
        }
        if (!contender.sortsOnWorker() && sample.sortedBytes() > 0) {
            return Optional.of("the worker sorted with the sort off");
        }
        return leftShuffleFiles ? Optional.of("Spark wrote local shuffle files") : Optional.empty();
    }
}
