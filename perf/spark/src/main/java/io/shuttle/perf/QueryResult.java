package io.shuttle.perf;

import java.util.List;
import java.util.stream.IntStream;

/** Every contender's runs of one query, the baseline's first. */
record QueryResult(String name, List<Series> contenders) {
    /** Adds the queries up round by round, so that the total has a spread of its own. */
    static QueryResult total(String name, List<QueryResult> queries) {
        return new QueryResult(
                name,
                IntStream.range(0, queries.get(0).contenders.size())
                        .mapToObj(side -> totalOfSide(queries, side))
                        .toList());
    }

    Series baseline() {
        return contenders.get(0);
    }

    private static Series totalOfSide(List<QueryResult> queries, int side) {
        return queries.stream()
                .map(query -> query.contenders.get(side))
                .reduce(Series::plus)
                .orElseThrow();
    }
}
