package io.shuttle.perf;

import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** One contender's timed runs of one query, in the order of their rounds. */
record Series(String contender, List<Sample> runs) {
    Spread spread(ToDoubleFunction<Sample> figure) {
        return Spread.of(runs.stream().mapToDouble(figure));
    }

    /** Divides the times of each round, since neighbouring runs share the machine's state. */
    Spread speedUpOver(Series baseline) {
        return Spread.of(IntStream.range(0, runs.size())
                .mapToDouble(run ->
                        baseline.runs.get(run).wallSeconds() / runs.get(run).wallSeconds()));
    }

    Series plus(Series other) {
        return new Series(
                contender,
                IntStream.range(0, runs.size())
                        .mapToObj(run -> runs.get(run).plus(other.runs.get(run)))
                        .toList());
    }
}
