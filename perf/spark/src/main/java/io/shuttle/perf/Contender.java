package io.shuttle.perf;

import java.util.List;
import java.util.Map;

/**
 * One way to run Spark's shuffle.
 *
 * @param usesWorker whether it gets the plugin jar, a worker of its own and that worker's address
 */
record Contender(String name, boolean usesWorker, Map<String, String> settings) {
    private static final String SORT_SETTING = "spark.shuttle.sort.enabled";

    static final Contender STOCK = new Contender("stock", false, Map.of());

    static final Contender SHUTTLE = new Contender(
            "shuttle",
            true,
            Map.of(
                    "spark.plugins", "io.shuttle.spark.ShuttlePlugin",
                    "spark.shuffle.manager", "org.apache.spark.shuffle.shuttle.ShuttleShuffleManager"));

    /** Spark sorts as it always does, and Shuttle only moves the data. */
    static final Contender SORT_OFF =
            new Contender("sort-off", true, Jobs.with(SHUTTLE.settings, SORT_SETTING, "false"));

    static final List<Contender> ALL = List.of(STOCK, SHUTTLE, SORT_OFF);

    static Contender named(String name) {
        return Names.find(name, ALL, Contender::name);
    }

    boolean sortsOnWorker() {
        return usesWorker && !"false".equals(settings.get(SORT_SETTING));
    }
}
