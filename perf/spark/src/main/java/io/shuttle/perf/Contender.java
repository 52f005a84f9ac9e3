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
    private static final String BROADCAST_SETTING = "spark.shuttle.broadcast.enabled";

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

    /** Spark chooses the joins, and starts both sides of each at once. */
    static final Contender BROADCAST_OFF =
            new Contender("broadcast-off", true, Jobs.with(SHUTTLE.settings, BROADCAST_SETTING, "false"));

    static final List<Contender> ALL = List.of(STOCK, SHUTTLE, SORT_OFF, BROADCAST_OFF);

    static Contender named(String name) {
        return Names.find(name, ALL, Contender::name);
    }

    boolean choosesJoins() {
        return usesWorker && !"false".equals(settings.get(BROADCAST_SETTING));
    }

    boolean sortsOnWorker() {
        return usesWorker && !"false".equals(settings.get(SORT_SETTING));
    }
}
