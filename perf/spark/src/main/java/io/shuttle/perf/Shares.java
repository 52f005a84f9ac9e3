package io.shuttle.perf;

import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "shares",
        description = "Shows where a job's tasks spend their time, and the ceiling: "
                + "the speed-up if shuffle, sort and join were free.")
final class Shares implements Callable<Integer> {
    private static final List<Activity> WITHIN_REACH = List.of(Activity.SHUFFLE, Activity.SORT, Activity.JOIN);

    @Mixin
    private Testbed testbed;

    @Parameters(paramLabel = "JOB", description = "As for bench.")
    private Job job;

    @Option(names = "--scale", paramLabel = "X", description = "Multiplies the job's size.")
    private double scale = 1;

    @Override
    public Integer call() throws Exception {
        testbed.prepare(List.of(Contender.STOCK), List.of(scale));
        String activities = Stream.of(Activity.values())
                .map(activity -> activity.name().toLowerCase(Locale.ROOT) + " %")
                .collect(Collectors.joining(" | "));
        try (Comparison comparison = Comparison.start(testbed, job, scale, side -> List.of())) {
            System.out.println("| query | contender | " + activities + " | ceiling |");
            System.out.println("| --- ".repeat(Activity.values().length + 3) + "|");
            for (Side side : comparison.sides()) {
                measure(side);
            }
        }
        return 0;
    }

    private void measure(Side side) throws Exception {
        Map<Activity, Integer> total = new EnumMap<>(Activity.class);
        for (Query query : job.queriesAtScale().apply(scale)) {
            Map<Activity, Integer> counts = side.sample(query);
            side.settle();
            counts.forEach((activity, count) -> total.merge(activity, count, Integer::sum));
            print(query.name(), side, counts);
        }
        print("total", side, total);
    }

    private static void print(String query, Side side, Map<Activity, Integer> counts) {
        double all =
                Math.max(1, counts.values().stream().mapToInt(count -> count).sum());
        String shares = Stream.of(Activity.values())
                .map(activity -> Long.toString(Math.round(100 * counts.getOrDefault(activity, 0) / all)))
                .collect(Collectors.joining(" | "));
        double reach = WITHIN_REACH.stream()
                .mapToInt(activity -> counts.getOrDefault(activity, 0))
                .sum();
        System.out.printf(
                Locale.ROOT,
                "| %s | %s | %s | %.2f |%n",
                query,
                side.contender().name(),
                shares,
                all / (all - reach));
    }
}
