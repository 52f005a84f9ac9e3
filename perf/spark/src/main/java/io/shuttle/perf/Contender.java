package io.shuttle.perf;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;

/**
 * One way to run Spark's shuffle.
 *
 * @param jars of another service's client
 * @param processes of another service, which the user has started
 */
record Contender(String name, Kind kind, Map<String, String> settings, List<Path> jars, Processes processes) {
    enum Kind {
        STOCK,
        /** It gets the plugin jar, and the address of a worker. */
        SHUTTLE,
        OTHER_SERVICE
    }

    private static final String SORT_SETTING = "spark.shuttle.sort.enabled";
    private static final String BROADCAST_SETTING = "spark.shuttle.broadcast.enabled";
    private static final String FILE_SUFFIX = ".properties";

    static final Contender STOCK = new Contender("stock", Kind.STOCK, Map.of(), List.of(), Processes.NONE);
    static final Contender SHUTTLE = shuttle("shuttle");

    /** Shuttle only moves the data, as other shuffle services do. */
    static final Contender PLAIN = shuttle("plain", SORT_SETTING, BROADCAST_SETTING);

    static final Contender BROADCAST_OFF = shuttle("broadcast-off", BROADCAST_SETTING);
    static final Contender SORT_OFF = shuttle("sort-off", SORT_SETTING);

    private static final List<Contender> ALL = List.of(STOCK, PLAIN, BROADCAST_OFF, SORT_OFF, SHUTTLE);

    /** One of ours by its name, or another service by the path of its file. */
    static Contender named(String name) throws IOException {
        return name.endsWith(FILE_SUFFIX) ? read(Path.of(name)) : Names.find(name, ALL, Contender::name);
    }

    boolean usesWorker() {
        return kind == Kind.SHUTTLE;
    }

    boolean choosesJoins() {
        return usesWorker() && !settings.containsKey(BROADCAST_SETTING);
    }

    boolean sortsOnWorker() {
        return usesWorker() && !settings.containsKey(SORT_SETTING);
    }

    private static Contender shuttle(String name, String... switchedOff) {
        Map<String, String> settings = new HashMap<>();
        settings.put("spark.plugins", "io.shuttle.spark.ShuttlePlugin");
        settings.put("spark.shuffle.manager", "org.apache.spark.shuffle.shuttle.ShuttleShuffleManager");
        Stream.of(switchedOff).forEach(setting -> settings.put(setting, "false"));
        return new Contender(name, Kind.SHUTTLE, Map.copyOf(settings), List.of(), Processes.NONE);
    }

    /** The file has `jars`, `pids` and Spark's settings. Its name is the contender's. */
    private static Contender read(Path file) throws IOException {
        Properties properties = new Properties();
        try (Reader text = Files.newBufferedReader(Testbed.existing(file, "name a file that does"))) {
            properties.load(text);
        }
        Map<String, String> settings = new HashMap<>();
        properties
                .stringPropertyNames()
                .forEach(key -> settings.put(key, properties.getProperty(key).strip()));

        List<Path> jars = takeList(settings, "jars", file)
                .map(jar -> Testbed.existing(file.resolveSibling(jar), "see jars in " + file))
                .toList();
        List<Long> ids = takeList(settings, "pids", file)
                .map(id -> runningProcess(id, file))
                .toList();
        for (String key : settings.keySet()) {
            if (!key.startsWith("spark.")) {
                throw new Failure("%s has '%s', which is not jars, pids or a setting of Spark's", file, key);
            }
        }
        String name = file.getFileName().toString().replace(FILE_SUFFIX, "");
        return new Contender(name, Kind.OTHER_SERVICE, Map.copyOf(settings), jars, new Processes(ids));
    }

    private static Stream<String> takeList(Map<String, String> settings, String key, Path file) {
        String list = settings.remove(key);
        if (list == null || list.isEmpty()) {
            throw new Failure("%s must give %s, with commas between them", file, key);
        }
        return Stream.of(list.split("\\s*,\\s*"));
    }

    private static long runningProcess(String id, Path file) {
        if (!id.matches("[0-9]{1,10}") || ProcessHandle.of(Long.parseLong(id)).isEmpty()) {
            throw new Failure("%s has '%s' in pids, which is not the id of a running process", file, id);
        }
        return Long.parseLong(id);
    }
}
