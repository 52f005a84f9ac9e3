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

    /** Shuttle measures the smaller side, and finds room for it neither whole nor by the partition. */
    private static final Map<String, String> NO_ROOM_TO_HASH =
            Map.of("spark.memory.fraction", "0.06", "spark.sql.shuffle.partitions", "8");

    /** Counts of runs are even, so that each side goes first equally often. */
    private static final Rounds LONG_RUNS = new Rounds(2, 6);

    /** Spark's planner takes hundreds of queries to warm up, and many short turns cancel noise best. */
    private static final Rounds SHORT_RUNS = new Rounds(20, 30);

    /** For runs so long that warming up is a small part of the first. */
    private static final Rounds VERY_LONG_RUNS = new Rounds(0, 2);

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
            broadcast(16, new Rounds(1, 4)),
            broadcast(64, VERY_LONG_RUNS),
            broadcast(160, VERY_LONG_RUNS),
            new Job(
                    "hold-back",
                    2,
                    NO_ROOM_TO_HASH,
                    GENERATED_IN_QUERY,
                    new Rounds(1, 4),
                    scale -> SyntheticQueries.twoTables(8_000_000, "sort-merge", scale)),
            new Job(
                    "star",
                    2,
                    Map.of(),
                    GENERATED_IN_QUERY,
                    new Rounds(4, 10),
                    scale -> List.of(SyntheticQueries.star(SyntheticQueries.scaled(10_000_000, scale)))),
            new Job(
                    "tiny-star",
                    2,
                    Map.of("spark.sql.shuffle.partitions", "8"),
                    GENERATED_IN_QUERY,
                    new Rounds(10, 10),
                    scale -> List.of(SyntheticQueries.star(20_000).repeated(SyntheticQueries.scaled(4, scale)))),
            new Job("tpch", 4, Map.of(), TPCH_TABLES, LONG_RUNS, TpchQueries::all));

    static final Job DEMO = new Job(
            "demo", 1, SHUFFLED_JOINS, TPCH_TABLES, new Rounds(1, 2), scale -> TpchQueries.some(scale, 3, 13, 18));

    static final Job CHECK = new Job("check", 1, SHUFFLED_JOINS, TPCH_TABLES, new Rounds(0, 1), TpchQueries::all);

    private Jobs() {}

    /** All settings are Spark's defaults. */
    private static Job broadcast(int millions, Rounds rounds) {
        return new Job(
                "broadcast-" + millions + "m",
                4,
                Map.of(),
                GENERATED_IN_QUERY,
                rounds,
                scale -> SyntheticQueries.twoTables(millions * 1_000_000L, "broadcast", scale));
    }

    static Job named(String name) {
        return Names.find(name, BENCHMARKS, Job::name);
    }

    static Map<String, String> with(Map<String, String> settings, String key, String value) {
        Map<String, String> extended = new HashMap<>(settings);
        extended.put(key, value);
        return Map.copyOf(extended);
    }
}
