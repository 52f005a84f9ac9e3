package io.shuttle.perf;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;

class StatisticsTest {
    @Test
    void medianOfOddAndEvenCounts() {
        assertEquals(new Spread(7, 7, 7), Spread.of(DoubleStream.of(7)));
        assertEquals(new Spread(2, 1, 9), Spread.of(DoubleStream.of(9, 1, 2)));
        assertEquals(new Spread(3, 1, 9), Spread.of(DoubleStream.of(4, 9, 1, 2)));
    }

    @Test
    void speedUpPairsTheRunsOfEachRound() {
        // The ratio of the medians would be 3.
        assertEquals(new Spread(2, 1, 6), series(1, 2, 6).speedUpOver(series(2, 12, 6)));
    }

    @Test
    void totalAddsQueriesRoundByRound() {
        QueryResult first = new QueryResult("first", List.of(series(1, 5), series(2, 2)));
        QueryResult second = new QueryResult("second", List.of(series(5, 1), series(1, 2)));

        assertEquals(
                List.of(series(6, 6), series(3, 4)),
                QueryResult.total("total", List.of(first, second)).contenders());
    }

    @Test
    void sidesTakeTurnsToGoFirst() {
        assertEquals(List.of(0, 1, 2), Timing.turns(3, 0));
        assertEquals(List.of(2, 1, 0), Timing.turns(3, 1));
    }

    private static Series series(double... wallSeconds) {
        return new Series(
                "any",
                DoubleStream.of(wallSeconds)
                        .mapToObj(seconds -> new Sample(seconds, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
                        .toList());
    }
}
