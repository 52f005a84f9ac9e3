package io.shuttle.perf;

import java.util.List;

/** What a task's thread is doing, as its stack shows. */
enum Activity {
    SORT("SortExec", "Sorter", ".sort.Unsafe", "RadixSort", "TimSort", ".sort_", "Merging", "MergedRows"),
    JOIN(".joins.", "Relation", "JoinRows", ".smj_", ".shj_", "UnsafeRowArray"),
    SHUFFLE("spark.shuffle.", "ShuffleBlockFetcher", "UnsafeRowSerializer", "Partitioner", "io.shuttle.", "celeborn"),
    SCAN("parquet", "FileScanRDD"),
    AGGREGATE(".aggregate.", "AggregationMap", "_doAggregate", "hashAgg_doConsume", "FastHashMap"),
    /** Mostly the filters and projections of generated code, with the join's and aggregate's parts that it inlines. */
    OTHER("GeneratedClass$GeneratedIterator");

    private final List<String> marks;

    Activity(String... marks) {
        this.marks = List.of(marks);
    }

    /** Operators pull from one another, so the innermost frame that belongs to any of them decides. */
    static Activity of(StackTraceElement[] stack) {
        for (StackTraceElement frame : stack) {
            String method = frame.getClassName() + "." + frame.getMethodName();
            if (method.startsWith("io.shuttle.perf.")) {
                return OTHER;
            }
            for (Activity activity : values()) {
                if (activity.marks.stream().anyMatch(method::contains)) {
                    return activity;
                }
            }
        }
        return OTHER;
    }
}
