package io.shuttle.perf;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Results as a Markdown table, padded so that it also reads well in a terminal. */
final class Table {
    /** One contender on one query. */
    private record Line(JobResult job, QueryResult query, int side) {
        Series series() {
            return query.contenders().get(side);
        }

        double median(ToDoubleFunction<Sample> figure) {
            return series().spread(figure).median();
        }

        String speedUp(Function<Spread, String> format) {
            return side == 0 ? "" : format.apply(series().speedUpOver(query.baseline()));
        }
    }

    enum Column {
        QUERY("query", line -> line.side() == 0 ? line.query().name() : ""),
        SCALE("scale", line -> line.side() == 0 ? Tables.plain(line.job().scale()) : ""),
        CONTENDER("contender", line -> line.series().contender()),
        RUNS("runs", line -> String.valueOf(line.series().runs().size())),
        WALL("wall s", line -> number(line.median(Sample::wallSeconds))),
        WALL_RANGE("min-max", line -> range(line.series().spread(Sample::wallSeconds))),
        SPEED_UP("speed-up", line -> line.speedUp(ratios -> number(ratios.median()) + "x")),
        SPEED_UP_RANGE("min-max", line -> line.speedUp(Table::range)),
        JVM_CPU("JVM CPU s", line -> number(line.median(Sample::jvmCpuSeconds))),
        SERVICE_CPU("service CPU s", line -> number(line.median(Sample::serviceCpuSeconds))),
        SHUFFLED("shuffled", line -> bytes(line.median(Sample::shuffleBytes))),
        WIRE("on the wire", line -> bytes(line.median(Sample::wireBytes))),
        REDUCE_SPILL("reduce spill", line -> bytes(line.median(Sample::reduceSpillBytes))),
        PUSHED("pushed", line -> bytes(line.median(Sample::pushedBytes))),
        FETCHED("fetched", line -> bytes(line.median(Sample::fetchedBytes))),
        SORTED("sorted", line -> bytes(line.median(Sample::sortedBytes))),
        WORKER_SPILL("worker spill", line -> bytes(line.median(Sample::workerSpillBytes))),
        SERVICE_PEAK(
                "service peak",
                line -> bytes(line.series().spread(Sample::servicePeakBytes).maximum()));

        private final String heading;
        private final Function<Line, String> cell;

        Column(String heading, Function<Line, String> cell) {
            this.heading = heading;
            this.cell = cell;
        }

        private boolean isText() {
            return this == QUERY || this == CONTENDER;
        }
    }

    private Table() {}

    static String render(List<JobResult> jobs, Column... columns) {
        List<Line> lines = jobs.stream().flatMap(job -> lines(job).stream()).toList();
        List<List<String>> cells =
                List.of(columns).stream().map(each -> cells(each, lines)).toList();
        return IntStream.range(0, cells.get(0).size())
                .mapToObj(row -> cells.stream().map(column -> column.get(row)).toList())
                .map(row -> "| " + String.join(" | ", row) + " |")
                .collect(Collectors.joining(System.lineSeparator()));
    }

    /** In decimal units. */
    static String bytes(double count) {
        if (count == 0) {
            return "0";
        }
        if (count < 1e6) {
            return String.format(Locale.ROOT, "%.1f kB", count / 1e3);
        }
        if (count < 1e9) {
            return String.format(Locale.ROOT, "%.1f MB", count / 1e6);
        }
        return number(count / 1e9) + " GB";
    }

    private static List<Line> lines(JobResult job) {
        List<Line> lines = new ArrayList<>();
        for (QueryResult query : job.queriesAndTotal()) {
            for (int side = 0; side < query.contenders().size(); side++) {
                lines.add(new Line(job, query, side));
            }
        }
        return lines;
    }

    /** One column from top to bottom: heading, rule and values, all of one width. */
    private static List<String> cells(Column column, List<Line> lines) {
        List<String> cells = new ArrayList<>(List.of(column.heading));
        cells.addAll(lines.stream().map(column.cell).toList());
        int width = cells.stream().mapToInt(String::length).max().orElseThrow();
        cells.add(1, "-".repeat(width - 1) + (column.isText() ? "-" : ":"));

        String padded = column.isText() ? "%-" + width + "s" : "%" + width + "s";
        return cells.stream().map(padded::formatted).toList();
    }

    private static String range(Spread spread) {
        return number(spread.minimum()) + "-" + number(spread.maximum());
    }

    private static String number(double value) {
        return String.format(Locale.ROOT, "%.2f", value);
    }
}
