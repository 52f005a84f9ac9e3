package io.shuttle.perf;

import java.util.List;
import java.util.Map;

/**
 * One way to run Spark's shuffle.
 *
 * @param usesWorker whether it gets the plugin jar, a worker of its own and that worker's address
 */
record Contender(String name, boolean usesWorker, Map<String, String> settings) {
    static final Contender STOCK = new Contender("stock", false, Map.of());

    static final Contender SHUTTLE = new Contender(
            "shuttle",
            true,
            Map.of(
                    "spark.plugins", "io.shuttle.spark.ShuttlePlugin",
                    "spark.shuffle.manager", "org.apache.spark.shuffle.shuttle.ShuttleShuffleManager"));

    static final List<Contender> ALL = List.of(STOCK, SHUTTLE);

    static Contender named(String name) {
        return Names.find(name, ALL, Contender::name);
    }
}
