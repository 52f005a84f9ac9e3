package io.shuttle.perf;

import static io.shuttle.perf.SyntheticQueries.scaled;

import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** The table of jobs. docs/benchmarks.md describes them. */
final class Jobs {
    /** For the help text. */
    static final class JobNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return BENCHMARKS.stream().map(Job::name).iterator();
        }
    }

    /** Keeps each partition large. At 200, stock Spark's files would also hide the cost of Shuttle's round trips. */
    private static final Map<String, String> FEW_PARTITIONS = Map.of("spark.sql.shuffle.partitions", "8");

    private static final Map<String, String> NO_BROADCASTS = Map.of("spark.sql.autoBroadcastJoinThreshold", "-1");
    private static final Map<String, String> LITTLE_MEMORY = Map.of("spark.memory.fraction", "0.06");

    /** Other shuffle services need it. */
    private static final Map<String, String> KRYO =
            Map.of("spark.serializer", "org.apache.spark.serializer.KryoSerializer");

    private static final double TPCH_SCALE_FACTOR = 5;
    private static final long TERASORT_ROWS = 50_000_000;

    /** Counts of runs are even, so that each side goes first equally often. */
    private static final Rounds LONG_RUNS = new Rounds(1, 4);

    /** Spark's planner takes hundreds of queries to warm up, and many short turns cancel noise best. */
    private static final Rounds SHORT_RUNS = new Rounds(10, 10);

    /** For runs so long that warming up is a small part of the first. */
    private static final Rounds VERY_LONG_RUNS = new Rounds(0, 2);

    static final List<Job> BENCHMARKS = List.of(
            new Job("tpch", 3, new Rounds(1, 2), scale -> TpchQueries.all(TPCH_SCALE_FACTOR * scale))
                    .reading(scale -> new TpchTables(TPCH_SCALE_FACTOR * scale)),
            new Job("terasort", 2, LONG_RUNS, scale -> List.of(TeraSort.QUERY))
                    .reading(scale -> new TeraSort(scaled(TERASORT_ROWS, scale))),
            shuffled(new Job("join-spill", 2, LONG_RUNS, SyntheticQueries::join).with(LITTLE_MEMORY)),
            shuffled(new Job("join", 4, LONG_RUNS, SyntheticQueries::join)),
            new Job("repartition", 2, LONG_RUNS, scale -> SyntheticQueries.repartition(16_000_000, 200, scale)),
            new Job("partitions-10000", 2, LONG_RUNS, scale -> SyntheticQueries.repartition(16_000_000, 10_000, scale)),
            new Job("overflow", 2, LONG_RUNS, scale -> SyntheticQueries.repartition(65_000_000, 200, scale))
                    .onWorkerOf("256MiB"),
            new Job("rdd", 2, LONG_RUNS, RddQueries::all).with(KRYO),
            new Job("rdd-java", 2, LONG_RUNS, scale -> RddQueries.all(scale / 4)),
            new Job("pyspark", 2, LONG_RUNS, PythonQuery::all).with(KRYO),
            broadcast(16, LONG_RUNS),
            broadcast(64, VERY_LONG_RUNS),
            broadcast(160, VERY_LONG_RUNS),
            // Shuttle measures the smaller side, and finds room for it neither whole nor by the partition.
            new Job("hold-back", 2, LONG_RUNS, scale -> SyntheticQueries.twoTables(8_000_000, "sort-merge", scale))
                    .with(LITTLE_MEMORY)
                    .with(FEW_PARTITIONS),
            new Job("star", 2, new Rounds(4, 10), scale -> List.of(SyntheticQueries.star(scaled(10_000_000, scale)))),
            shuffled(new Job("tiny", 2, SHORT_RUNS, SyntheticQueries::tiny)),
            shuffled(new Job("tiny-join", 2, SHORT_RUNS, SyntheticQueries::tinyJoin)),
            new Job("tiny-star", 2, SHORT_RUNS, SyntheticQueries::tinyStar).with(FEW_PARTITIONS));

    /** In this and the next, the scale is TPC-H's own factor. */
    static final Job DEMO = shuffled(new Job("demo", 1, new Rounds(1, 2), scale -> TpchQueries.some(scale, 3, 13, 18)))
            .reading(TpchTables::new);

    static final Job CHECK =
            shuffled(new Job("check", 1, new Rounds(0, 1), TpchQueries::all)).reading(TpchTables::new);

    private Jobs() {}

    /** Takes a job's name, or that and some of its queries, as in "tpch:q3:q9". */
    static Job named(String name) {
        List<String> parts = List.of(name.split(":", -1));
        return Names.find(parts.get(0), BENCHMARKS, Job::name).only(parts.subList(1, parts.size()));
    }

    private static Job shuffled(Job job) {
        return job.with(NO_BROADCASTS).with(FEW_PARTITIONS);
    }

    private static Job broadcast(int millions, Rounds rounds) {
        return new Job(
                "broadcast-" + millions + "m",
                4,
                rounds,
                scale -> SyntheticQueries.twoTables(millions * 1_000_000L, "broadcast", scale));
    }
}
