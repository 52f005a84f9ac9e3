package io.shuttle.perf;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Times queries fairly. The sides take turns on each query, in an order that reverses every round,
 * so that warming and the machine's drift fall on all alike. Every round is checked.
 */
final class Timing {
    private final String jobName;
    private final List<Query> queries;
    private final List<Side> sides;

    Timing(String jobName, List<Query> queries, List<Side> sides) {
        this.jobName = jobName;
        this.queries = queries;
        this.sides = sides;
    }

    List<QueryResult> measure(Rounds rounds) throws Exception {
        for (Query query : queries) {
            if (query.check() != null) {
                runOnAllSides(query.check(), 0, "check");
            }
        }
        for (int round = 0; round < rounds.warmUps(); round++) {
            runRound(round, "warm-up " + (round + 1) + "/" + rounds.warmUps());
        }
        List<List<List<Sample>>> timed = new ArrayList<>();
        for (int round = 0; round < rounds.runs(); round++) {
            timed.add(runRound(rounds.warmUps() + round, "run " + (round + 1) + "/" + rounds.runs()));
        }
        return IntStream.range(0, queries.size())
                .mapToObj(query -> queryResult(timed, query))
                .toList();
    }

    static List<Integer> turns(int sideCount, int round) {
        List<Integer> turns =
                new ArrayList<>(IntStream.range(0, sideCount).boxed().toList());
        if (round % 2 == 1) {
            Collections.reverse(turns);
        }
        return turns;
    }

    /** Returns samples by query, then by side. */
    private List<List<Sample>> runRound(int round, String label) throws Exception {
        List<List<Sample>> samples = new ArrayList<>();
        for (Query query : queries) {
            samples.add(runOnAllSides(query, round, label));
        }
        return samples;
    }

    private List<Sample> runOnAllSides(Query query, int round, String label) throws Exception {
        List<Outcome> outcomes = new ArrayList<>(Collections.nCopies(sides.size(), null));
        System.err.printf("%-16s %-13s", title(query), label);
        for (int turn : turns(sides.size(), round)) {
            Side side = sides.get(turn);
            Outcome outcome = side.run(query);
            System.err.printf(
                    Locale.ROOT,
                    "  %s %6.2f s",
                    side.contender().name(),
                    outcome.sample().wallSeconds());
            outcomes.set(turn, outcome);
            side.settle();
        }
        System.err.println();
        Optional<String> problem = Comparison.problem(outcomes)
                .or(() -> outcomes.stream()
                        .flatMap(outcome -> outcome.joinProblem(query).stream())
                        .findFirst());
        if (problem.isPresent()) {
            throw new Failure("%s, %s", title(query), problem.get());
        }
        return outcomes.stream().map(Outcome::sample).toList();
    }

    private String title(Query query) {
        String name = queries.size() > 1 ? query.name() : jobName;
        return query.repeats() > 1 ? name + " x" + query.repeats() : name;
    }

    private QueryResult queryResult(List<List<List<Sample>>> timed, int query) {
        List<Series> series = new ArrayList<>();
        for (int side = 0; side < sides.size(); side++) {
            List<Sample> samples = new ArrayList<>();
            for (List<List<Sample>> round : timed) {
                samples.add(round.get(query).get(side));
            }
            series.add(new Series(sides.get(side).contender().name(), samples));
        }
        return new QueryResult(title(queries.get(query)), series);
    }
}
