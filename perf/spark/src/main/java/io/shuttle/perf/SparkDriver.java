package io.shuttle.perf;

import java.io.EOFException;
import java.io.PrintStream;
import java.io.Serializable;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The child JVM. It starts Spark from its system properties, then answers calls from its standard
 * input until that closes, so it does not outlive its parent. Any error ends it.
 */
final class SparkDriver {
    /** Code for the child to run. Both JVMs have the same classes, so a lambda can travel. */
    interface Call<T> extends Serializable {
        T apply(SparkDriver driver) throws Exception;
    }

    /** A call with no result. */
    interface Action extends Serializable {
        void apply(SparkDriver driver) throws Exception;
    }

    /** @param joins what Shuttle chose, as the plan of a collected query shows it */
    record Execution(List<String> rows, List<String> joins, double wallSeconds) implements Serializable {}

    private static final Pattern CHOSEN_JOIN = Pattern.compile("ShuttleJoin ([a-z -]+):");

    private final SparkSession spark;
    private final StageTotals stageTotals;

    private SparkDriver(SparkSession spark) {
        this.spark = spark;
        this.stageTotals = new StageTotals(JavaSparkContext.fromSparkContext(spark.sparkContext()));
        spark.sparkContext().addSparkListener(stageTotals);
    }

    public static void main(String[] arguments) {
        try {
            serve();
        } catch (EOFException parentIsDone) {
            System.exit(0);
        } catch (Throwable error) {
            error.printStackTrace();
            System.exit(1);
        }
    }

    private static void serve() throws Exception {
        PrintStream replies = System.out;
        System.setOut(System.err);
        SparkDriver driver = new SparkDriver(SparkSession.builder().getOrCreate());
        while (true) {
            Call<?> call = (Call<?>) Messages.read(System.in);
            Messages.write(replies, call.apply(driver));
        }
    }

    SparkSession spark() {
        return spark;
    }

    StageTotals stageTotals() {
        return stageTotals;
    }

    /** Times a query from its text to its last row, planning included. */
    Execution execute(Query query) throws Exception {
        Query.Answer answer = null;
        long start = System.nanoTime();
        for (int repeat = 0; repeat < query.repeats(); repeat++) {
            answer = query.work().run(spark);
        }
        double wallSeconds = (System.nanoTime() - start) / 1e9;
        return new Execution(
                answer.rows().stream().map(Rows::text).toList(), chosenJoins(answer.source()), wallSeconds);
    }

    private static List<String> chosenJoins(Dataset<Row> result) {
        String plan =
                result == null ? "" : result.queryExecution().executedPlan().toString();
        return CHOSEN_JOIN.matcher(plan).results().map(match -> match.group(1)).toList();
    }
}
