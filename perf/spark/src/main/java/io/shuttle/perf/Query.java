package io.shuttle.perf;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;

/**
 * The unit that is timed.
 *
 * @param check null, or what is run once to compare results that the work itself does not return
 * @param repeats how many times one run does the work
 * @param joins what Shuttle must choose for the figure to mean anything, if that matters. Only for collected rows.
 */
record Query(String name, Work work, Query check, int repeats, List<String> joins) implements Serializable {
    /** Runs in the JVM that has Spark. */
    interface Work extends Serializable {
        Answer run(SparkSession spark) throws Exception;
    }

    /**
     * @param rows which are compared in order
     * @param source null, or the query that gave them
     */
    record Answer(List<Row> rows, Dataset<Row> source) {
        static Answer of(Row row) {
            return new Answer(List.of(row), null);
        }
    }

    static Query of(String name, Work work) {
        return new Query(name, work, null, 1, List.of());
    }

    /** The SQL must order its rows totally. */
    static Query collected(String name, String sql) {
        return of(name, spark -> {
            Dataset<Row> result = spark.sql(sql);
            return new Answer(result.collectAsList(), result);
        });
    }

    /** For rows too many to return. They go whole to the "noop" sink, and the check sums a hash of every column. */
    static Query discarded(String name, String sql) {
        Work discard = spark -> {
            spark.sql(sql).write().format("noop").mode(SaveMode.Append).save();
            return new Answer(List.of(), null);
        };
        String digest = "SELECT count(*), sum(CAST(xxhash64(*) AS DECIMAL(20))) FROM (%s)".formatted(sql);
        return new Query(name, discard, collected(name + " digest", digest), 1, List.of());
    }

    Query repeated(long times) {
        return new Query(name, work, check, (int) times, joins);
    }

    Query choosing(String... choices) {
        return new Query(name, work, check, repeats, List.of(choices));
    }
}
