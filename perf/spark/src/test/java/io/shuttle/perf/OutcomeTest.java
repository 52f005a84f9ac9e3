package io.shuttle.perf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.math.BigDecimal;
import java.util.List;
import org.apache.spark.sql.RowFactory;
import org.junit.jupiter.api.Test;

class OutcomeTest {
    private static final List<String> ROWS = List.of("a", "b");
    private static final Sample THROUGH_WORKER = sample(10, 10, 10);

    @Test
    void equalRowsThroughTheWorkerPass() {
        assertEquals("none", problem(ROWS, THROUGH_WORKER, false));
    }

    @Test
    void missingChangedAndReorderedRowsFail() {
        assertEquals("shuttle: 1 rows, not 2", problem(List.of("a"), THROUGH_WORKER, false));
        assertEquals("shuttle: row 2 is a, not b", problem(List.of("a", "a"), THROUGH_WORKER, false));
        assertEquals("shuttle: row 1 is b, not a", problem(List.of("b", "a"), THROUGH_WORKER, false));
    }

    @Test
    void shuffleThatGoesAroundTheWorkerFails() {
        String bypassed = "shuttle: the shuffle did not go through the worker";
        assertEquals(bypassed, problem(ROWS, sample(10, 0, 10), false));
        assertEquals(bypassed, problem(ROWS, sample(10, 10, 0), false));
        assertEquals("shuttle: nothing was shuffled", problem(ROWS, sample(0, 10, 10), false));
        assertEquals("shuttle: Spark wrote local shuffle files", problem(ROWS, THROUGH_WORKER, true));
    }

    @Test
    void sortingWithTheSortOffFails() {
        Outcome outcome = new Outcome(
                Contender.SORT_OFF, ROWS, List.of(), new Sample(1, 1, 1, 10, 0, 0, 10, 10, 10, 0, 0), false);
        assertEquals(
                "sort-off: the worker sorted with the sort off",
                outcome.problem(outcome).orElse("none"));
    }

    @Test
    void differentRowsHaveDifferentText() {
        assertNotEquals(text("a, b", "c"), text("a", "b, c"));
        assertNotEquals(text("a', 'b", "c"), text("a", "b', 'c"));
        assertNotEquals(text(1, null), text(1, "null"));
        assertNotEquals(text(new BigDecimal("1234567890123456789.01")), text(new BigDecimal("1234567890123456789.02")));
    }

    private static String problem(List<String> rows, Sample sample, boolean leftShuffleFiles) {
        Outcome stock = new Outcome(Contender.STOCK, ROWS, List.of(), sample(10, 0, 0), true);
        Outcome shuttle = new Outcome(Contender.SHUTTLE, rows, List.of(), sample, leftShuffleFiles);
        return Comparison.problem(List.of(stock, shuttle)).orElse("none");
    }

    private static Sample sample(long shuffled, long pushed, long fetched) {
        return new Sample(1, 1, 1, shuffled, 0, 0, pushed, fetched, 0, 0, 0);
    }

    private static String text(Object... values) {
        return Rows.text(RowFactory.create(values));
    }
}
