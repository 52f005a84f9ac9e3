package io.shuttle.flink;

import static io.shuttle.flink.testing.Shared.compare;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.shuttle.flink.testing.Jobs;
import io.shuttle.flink.testing.Shared;
import io.shuttle.flink.testing.Shared.Twins;
import io.shuttle.flink.testing.Tpch;
import java.util.LongSummaryStatistics;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.executiongraph.IOMetrics;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Flink SQL in batch mode, each query against its twin on Flink's own shuffle. */
class SqlTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 3, 13})
    void tpch(int number) throws Exception {
        String query = Tpch.query(number);
        Twins twins = compare(job -> {
            StreamTableEnvironment tables = StreamTableEnvironment.create(job);
            Tpch.register(job, tables);
            digest(tables, query);
        });

        assertTrue((Long) twins.shuttle().results().get("result count") > 0);
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(ints = {4, 5, 10, 12, 16, 18, 21})
    void moreTpch(int number) throws Exception {
        tpch(number);
    }

    @Test
    void aJoinBecomesABroadcastJoinWhenOneSideTurnsOutSmall() throws Exception {
        assumeTrue(Shared.isFlink2());
        Twins twins = compare(job -> join(job, 2), "table.optimizer.adaptive-broadcast-join.strategy: RUNTIME_ONLY");

        assertEquals(100_000L, twins.shuttle().results().get("result count"));
        String plan = twins.shuttle().plan();
        assertTrue(plan.contains("BROADCAST"), plan);
    }

    @Test
    void aSkewedKeyIsSplitAmongConsumers() throws Exception {
        assumeTrue(Shared.isFlink2());
        Twins twins = compare(
                job -> join(job, 10),
                "table.optimizer.adaptive-broadcast-join.strategy: NONE",
                "table.optimizer.skewed-join-optimization.strategy: FORCED",
                "table.optimizer.skewed-join-optimization.skewed-threshold: 1kb",
                "table.optimizer.skewed-join-optimization.skewed-factor: 1");

        LongSummaryStatistics records = twins.shuttle().metrics("Join").stream()
                .mapToLong(IOMetrics::getNumRecordsIn)
                .summaryStatistics();
        assertEquals(100_000L, twins.shuttle().results().get("result count"));
        assertTrue(records.getMax() < 80_000, "no consumer has all 90,000 rows of the key: " + records);
    }

    /** Of every so many rows of the large side, all but one have the key 0. */
    private static void join(StreamExecutionEnvironment job, int skew) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(job);
        tables.createTemporaryView(
                "facts",
                job.fromSequence(1, 100_000)
                        .setParallelism(4)
                        .map(row -> Row.of(row % skew == 0 ? row % 1000 : 0, row), Types.ROW(Types.LONG, Types.LONG))
                        .setParallelism(4));
        tables.createTemporaryView("names", job.fromSequence(0, 999).setParallelism(2));
        digest(tables, "SELECT facts.f1, names.f0 FROM facts JOIN names ON facts.f0 = names.f0");
    }

    private static void digest(StreamTableEnvironment tables, String query) {
        Jobs.digest(
                tables.toDataStream(tables.sqlQuery(query)),
                "result",
                -1,
                row -> row.toString().hashCode());
    }
}
