package io.shuttle.perf;

import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The 22 TPC-H queries, read from the generator's jar and adapted to Spark. */
final class TpchQueries {
    private record Rewrite(int query, String pattern, String replacement) {}

    private TpchQueries() {}

    static List<Query> all(double scale) {
        return some(scale, IntStream.rangeClosed(1, 22).toArray());
    }

    static List<Query> some(double scale, int... numbers) {
        return IntStream.of(numbers)
                .mapToObj(number -> Query.collected("q" + number, adapted(number, scale)))
                .toList();
    }

    private static List<Rewrite> rewrites(double scale) {
        String share = BigDecimal.valueOf(0.0001 / Math.max(1, scale)).toPlainString();
        return List.of(
                // Trino's dialect.
                new Rewrite(6, "decimal '([0-9.]+)'", "$1"),
                new Rewrite(15, "CREATE OR REPLACE VIEW (\\w+) AS([^;]+);([^;]+);", "WITH $1 AS ($2) $3"),
                // TPC-H shrinks this threshold as the data grows, or no row would pass it.
                new Rewrite(11, "0\\.0001", share),
                // One part in 1,000 matches. Small data may have none, and then Spark reads no shuffle.
                new Rewrite(17, "= 'MED BOX'", scale < 0.1 ? "LIKE 'MED %'" : "$0"),
                // These orders can tie, and then two right answers would differ.
                breakTies(3, "l_orderkey"),
                breakTies(10, "c_custkey"),
                breakTies(11, "ps_partkey"),
                breakTies(18, "o_orderkey"));
    }

    private static Rewrite breakTies(int query, String uniqueColumn) {
        return new Rewrite(query, "(?s)(ORDER BY.*?)(\\s+LIMIT|\\s*\\z)", "$1, " + uniqueColumn + "$2");
    }

    private static String adapted(int number, double scale) {
        String sql = original(number);
        for (Rewrite rewrite : rewrites(scale)) {
            if (rewrite.query() == number) {
                sql = apply(rewrite, sql);
            }
        }
        return sql;
    }

    private static String apply(Rewrite rewrite, String sql) {
        Matcher matcher = Pattern.compile(rewrite.pattern()).matcher(sql);
        if (!matcher.find()) {
            throw new IllegalStateException(rewrite + " matches nothing");
        }
        return matcher.replaceAll(rewrite.replacement());
    }

    private static String original(int number) {
        try (InputStream text = TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
            return new String(text.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
