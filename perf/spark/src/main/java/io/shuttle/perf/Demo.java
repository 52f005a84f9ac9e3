package io.shuttle.perf;

import io.shuttle.perf.Table.Column;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "demo", description = "Runs three TPC-H queries with and without Shuttle.")
final class Demo implements Callable<Integer> {

    @Mixin
    private Testbed testbed;

    @Option(names = "--scale", paramLabel = "X", description = "The TPC-H scale factor.")
    private double scale = 0.1;

    @Override
    public Integer call() throws Exception {
        testbed.prepare(List.of(Contender.STOCK, Contender.SHUTTLE), List.of(scale));
        JobResult result;
        try (Comparison comparison =
                Comparison.start(testbed, Jobs.DEMO, scale, side -> List.of(Comparison.QUICK_JIT))) {
            result = comparison.measure(Jobs.DEMO.rounds());
        }

        System.out.printf("%nTPC-H at scale factor %s on Spark %s%n%n", scale, Platform.sparkVersion());
        System.out.println(Table.render(
                List.of(result),
                Column.QUERY,
                Column.CONTENDER,
                Column.WALL,
                Column.SHUFFLED,
                Column.PUSHED,
                Column.FETCHED));
        System.out.printf("%nAll rows are equal. These runs are too short to compare speed: `make bench` does that.%n");
        return 0;
    }
}
