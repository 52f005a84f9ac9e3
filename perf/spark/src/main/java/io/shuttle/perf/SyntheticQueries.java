package io.shuttle.perf;

import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * Queries that make their own rows, so that reading files does not dilute the shuffle's share.
 *
 * <p>Each row is a pure function of its {@code id}, and takes its values from the bits of {@code
 * noise}, the id's hash. Small numbers and English words compress; keys do not.
 */
final class SyntheticQueries {
    private static final int ROWS_PER_MAP_TASK = 1_000_000;

    /** A prime: multiplying by it, modulo the number of keys, permutes the keys. */
    private static final long KEY_STRIDE = 2_654_435_761L;

    private static final String[] WORDS = """
      account address arrived balance basket before cancelled carrier changed checkout coupon
      customer damaged delayed delivery deposit discount express final gift held invoice item late
      member mobile monthly morning notice office order package paid partial payment pending pickup
      price priority receipt refund regular replaced request return review search shipped signed
      special standard stock store support ticket tracking urgent voucher warehouse weekend
      """.split("\\s+");

    private static final int TEXT_OFFSETS = 1 << 14;
    private static final String TEXT = randomText(TEXT_OFFSETS + 64);

    private SyntheticQueries() {}

    /** Hashes rows of about 110 bytes as UnsafeRows. */
    static List<Query> repartition(long rows, int partitions, double scale) {
        String sql = """
        SELECT /*+ REPARTITION(%d, visitor) */
          id,
          shiftrightunsigned(noise, 32) AS visitor,
          1700000000000 + id * 7 AS epoch_millis,
          noise & 65535 AS cents,
          CAST(shiftright(noise, 16) & 15 AS INT) AS quantity,
          array('view', 'click', 'basket', 'order')[CAST(shiftright(noise, 20) & 3 AS INT)] AS kind,
          %s AS note
        FROM %s
        """.formatted(partitions, text(31), source(scaled(rows, scale), 1));
        return List.of(Query.discarded("repartition", sql));
    }

    /** An aggregate that shuffles far less than 1 MB. The scale sets only how often it repeats. */
    static List<Query> tiny(double scale) {
        String sql = """
        SELECT noise & 4095 AS store, count(*) AS visits, sum(id) AS total
        FROM %s
        GROUP BY store
        ORDER BY total DESC, store
        LIMIT 100
        """.formatted(source(20_000, 1));
        return List.of(Query.collected("tiny", sql).repeated(scaled(20, scale)));
    }

    /** A sort-merge join and an ORDER BY, of so few rows that the sort can gain nothing. */
    static List<Query> tinyJoin(double scale) {
        String sql = """
        SELECT a.id, b.id AS other
        FROM %s a JOIN %s b ON (a.noise & 4095) = b.id
        ORDER BY other, a.id
        """.formatted(source(2_000, 1), source(1_000, 2));
        return List.of(Query.collected("tiny-join", sql).repeated(scaled(10, scale)));
    }

    /**
     * Joins 16M items to their 4M orders, and those to the 2M that have shipped. No table arrives in
     * key order. Rows are 64 bytes as UnsafeRows.
     */
    static List<Query> join(double scale) {
        long orders = scaled(4_000_000, scale);
        String distinctKey = "id * %d %% %d".formatted(KEY_STRIDE, orders);
        String sql = """
        SELECT * FROM %s JOIN %s USING (order_key) JOIN %s USING (order_key)
        """.formatted(
                        joinTable("item", "pmod(noise, %d)".formatted(orders), 4 * orders, 1),
                        joinTable("order", distinctKey, orders, 2),
                        joinTable("shipment", distinctKey, orders / 2, 3));
        return List.of(Query.discarded("join", sql));
    }

    /**
     * Joins items to their 4M orders, which are 200 MB as UnsafeRows. Every column goes into one hash,
     * so each run checks itself.
     *
     * @param choice the join that Shuttle should choose, given the job's memory
     */
    static List<Query> twoTables(long items, String choice, double scale) {
        long orders = scaled(4_000_000, scale);
        String sql = """
        SELECT count(*), bit_xor(xxhash64(*))
        FROM %s JOIN (
          SELECT id * %d %% %d AS order_key, shiftright(noise, 24) & 65535 AS order_cents, %s AS order_note
          FROM %s)
        USING (order_key)
        """.formatted(
                        joinTable("item", "pmod(noise, %d)".formatted(orders), scaled(items, scale), 1),
                        KEY_STRIDE,
                        orders,
                        text(11),
                        source(orders, 2));
        Query query = Query.collected("two-tables", sql);
        return List.of(scale == 1 ? query.choosing(choice) : query);
    }

    /** Joins sales to four tables of 7 to 2,000 rows. They have text, so no plan can prove them tiny. */
    static Query star(long sales) {
        String sql = """
        SELECT weekday_name, country_name, count(*) AS sales, sum(length(store_name) + length(product_name)) AS letters
        FROM (
          SELECT
            pmod(noise, 7) AS weekday,
            pmod(shiftright(noise, 8), 25) AS country,
            pmod(shiftright(noise, 20), 300) AS store,
            pmod(shiftright(noise, 36), 2000) AS product
          FROM %s)
        %s %s %s %s
        GROUP BY weekday_name, country_name
        ORDER BY weekday_name, country_name
        """.formatted(
                        source(sales, 1),
                        dimension("weekday", 7),
                        dimension("country", 25),
                        dimension("store", 300),
                        dimension("product", 2000));
        return Query.collected("star", sql).choosing("broadcast", "broadcast", "broadcast", "broadcast");
    }

    static List<Query> tinyStar(double scale) {
        return List.of(star(20_000).repeated(scaled(4, scale)));
    }

    static String phrase(SplittableRandom random, int length) {
        int offset = random.nextInt(TEXT_OFFSETS);
        return TEXT.substring(offset, offset + length);
    }

    private static String dimension(String name, int rows) {
        return "JOIN (SELECT id AS %1$s, concat('%1$s ', id) AS %1$s_name FROM range(0, %2$d, 1, 1)) USING (%1$s)"
                .formatted(name, rows);
    }

    private static String joinTable(String name, String key, long rows, int seed) {
        return """
        (SELECT
          %2$s AS order_key,
          id AS %1$s_id,
          shiftright(noise, 24) & 65535 AS %1$s_cents,
          CAST(19000 + (shiftright(noise, 40) & 1023) AS INT) AS %1$s_day,
          %3$s AS %1$s_note
        FROM %4$s)
        """.formatted(name, key, text(9), source(rows, seed));
    }

    private static String source(long rows, int seed) {
        long mapTasks = Math.max(2, rows / ROWS_PER_MAP_TASK);
        return "(SELECT id, xxhash64(id, %d) AS noise FROM range(0, %d, 1, %d))".formatted(seed, rows, mapTasks);
    }

    /**
     * A random slice of the text, up to 7 bytes longer than the given length. It is cut as binary,
     * since Spark finds an offset in a string by scanning from its start.
     */
    private static String text(int shortestBytes) {
        return """
        CAST(substring(
          CAST('%s' AS BINARY),
          CAST(1 + (shiftright(noise, 50) & %d) AS INT),
          CAST(%d + (shiftright(noise, 22) & 7) AS INT)) AS STRING)
        """.formatted(TEXT, TEXT_OFFSETS - 1, shortestBytes);
    }

    private static String randomText(int length) {
        Random random = new Random(1);
        StringBuilder text = new StringBuilder();
        while (text.length() < length) {
            text.append(WORDS[random.nextInt(WORDS.length)]).append(' ');
        }
        return text.toString();
    }

    static long scaled(long count, double scale) {
        return Math.max(2, Math.round(count * scale));
    }
}
