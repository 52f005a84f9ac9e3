package io.shuttle.perf;

import java.io.Serializable;
import java.util.List;

/**
 * The unit that is timed.
 *
 * @param repeats how many times one run executes the SQL
 * @param joins what Shuttle must choose for the figure to mean anything, if that matters. Only for collected rows.
 */
record Query(String name, String sql, Sink sink, int repeats, List<String> joins) implements Serializable {
    /** What becomes of a query's rows. */
    enum Sink {
        /** They are returned and compared in order, so the query must order them totally. */
        COLLECT,
        /** They are too many to return, and go whole to Spark's "noop" data source. */
        DISCARD
    }

    static Query collected(String name, String sql) {
        return new Query(name, sql, Sink.COLLECT, 1, List.of());
    }

    static Query discarded(String name, String sql) {
        return new Query(name, sql, Sink.DISCARD, 1, List.of());
    }

    Query repeated(long times) {
        return new Query(name, sql, sink, (int) times, joins);
    }

    Query choosing(String... choices) {
        return new Query(name, sql, sink, repeats, List.of(choices));
    }

    /** Reduces the rows to a count and a sum of hashes, which cover every column in any row order. */
    Query digest() {
        return collected(
                name + " digest", "SELECT count(*), sum(CAST(xxhash64(*) AS DECIMAL(20))) FROM (%s)".formatted(sql));
    }
}
