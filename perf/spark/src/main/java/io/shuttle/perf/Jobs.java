package io.shuttle.perf;

import static io.shuttle.perf.Job.Input.GENERATED_IN_QUERY;
import static io.shuttle.perf.Job.Input.TPCH_TABLES;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The table of jobs. */
final class Jobs {
    /** With broadcasts off every join shuffles. Few partitions keep each one large. */
    private static final Map<String, String> SHUFFLED_JOINS =
            Map.of("spark.sql.autoBroadcastJoinThreshold", "-1", "spark.sql.shuffle.partitions", "8");

    /** Counts of runs are even, so that each side goes first equally often. */
    private static final Rounds LONG_RUNS = new Rounds(2, 6);

    /** Spark's planner takes hundreds of queries to warm up, and many short turns cancel noise best. */
    private static final Rounds SHORT_RUNS = new Rounds(20, 30);

    static final List<Job> BENCHMARKS = List.of(
            new Job("repartition", 2, Map.of(), GENERATED_IN_QUERY, LONG_RUNS, SyntheticQueries::repartition),
            // At the default of 200 partitions stock Spark opens 200 files for each map task, which
            // would hide the cost of Shuttle's round trips.
            new Job("tiny", 2, SHUFFLED_JOINS, GENERATED_IN_QUERY, SHORT_RUNS, SyntheticQueries::tiny),
            new Job("tiny-join", 2, SHUFFLED_JOINS, GENERATED_IN_QUERY, SHORT_RUNS, SyntheticQueries::tinyJoin),
            new Job(
                    "join-spill",
                    2,
                    with(SHUFFLED_JOINS, "spark.memory.fraction", "0.06"),
                    GENERATED_IN_QUERY,
                    LONG_RUNS,
                    SyntheticQueries::join),
            new Job("join", 4, SHUFFLED_JOINS, GENERATED_IN_QUERY, LONG_RUNS, SyntheticQueries::join),
            new Job("tpch", 4, Map.of(), TPCH_TABLES, LONG_RUNS, TpchQueries::all));

    static final Job DEMO = new Job(
            "demo", 1, SHUFFLED_JOINS, TPCH_TABLES, new Rounds(1, 2), scale -> TpchQueries.some(scale, 3, 13, 18));

    static final Job CHECK = new Job("check", 1, SHUFFLED_JOINS, TPCH_TABLES, new Rounds(0, 1), TpchQueries::all);

    private Jobs() {}

    static Job named(String name) {
        return Names.find(name, BENCHMARKS, Job::name);
    }

    static Map<String, String> with(Map<String, String> settings, String key, String value) {
        Map<String, String> extended = new HashMap<>(settings);
        extended.put(key, value);
        return Map.copyOf(extended);
    }
}
