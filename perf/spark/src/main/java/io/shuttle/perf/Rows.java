package io.shuttle.perf;

import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;

/** Compares results exactly: every value, in every row, in order. */
final class Rows {
    private Rows() {}

    /** Quotes each value, so that neither a comma nor the word "null" makes two rows look alike. */
    static String text(Row row) {
        return IntStream.range(0, row.size())
                .mapToObj(column -> row.isNullAt(column) ? "null" : quoted(row.get(column)))
                .toList()
                .toString();
    }

    static Optional<String> firstDifference(List<String> expected, List<String> actual) {
        if (expected.size() != actual.size()) {
            return Optional.of("%d rows, not %d".formatted(actual.size(), expected.size()));
        }
        for (int index = 0; index < expected.size(); index++) {
            if (!expected.get(index).equals(actual.get(index))) {
                return Optional.of("row %d is %s, not %s".formatted(index + 1, actual.get(index), expected.get(index)));
            }
        }
        return Optional.empty();
    }

    private static String quoted(Object value) {
        return "'" + value.toString().replace("'", "''") + "'";
    }
}
