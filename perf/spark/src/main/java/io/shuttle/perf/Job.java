package io.shuttle.perf;

import java.util.List;
import java.util.Map;
import java.util.function.DoubleFunction;

/**
 * Queries, and the conditions under which every contender runs them.
 *
 * @param rounds what is run unless the user asks otherwise
 * @param queriesAtScale the queries for a given scale, where 1 is the job's full size
 */
record Job(
        String name,
        int heapGibibytes,
        Map<String, String> settings,
        Input input,
        Rounds rounds,
        DoubleFunction<List<Query>> queriesAtScale) {

    /** Where a job's rows come from. */
    enum Input {
        GENERATED_IN_QUERY,
        TPCH_TABLES
    }
}
