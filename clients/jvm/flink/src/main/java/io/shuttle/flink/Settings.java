package io.shuttle.flink;

import io.shuttle.Shuffle;
import io.shuttle.transport.Patience;
import io.shuttle.transport.WorkerAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.util.TimeUtils;

/** The cluster's settings, checked. */
public final class Settings {
    public static final String WORKERS = "shuttle.workers";
    public static final String TIMEOUT = "shuttle.timeout";
    public static final String REPLICAS = "shuttle.replicas";
    public static final String PIPELINED = "shuttle.pipelined.enabled";
    public static final String SECRET_FILE = "shuttle.secret-file";
    public static final String TLS_CA_FILE = "shuttle.tls-ca-file";

    /** Jobs can have settings of their own, so these two are also said when a job is deployed. */
    public static final String NO_HYBRID = "Shuttle cannot be used with hybrid shuffle. Remove "
            + ExecutionOptions.BATCH_SHUFFLE_MODE.key() + ", or set it to ALL_EXCHANGES_BLOCKING.";

    public static final String NO_UNALIGNED = "Unaligned checkpoints cannot be used on edges that go through Shuttle."
            + " Set " + CheckpointingOptions.ENABLE_UNALIGNED.key() + " or " + PIPELINED + " to false.";

    static final List<String> KEYS = List.of(WORKERS, TIMEOUT, REPLICAS, PIPELINED, SECRET_FILE, TLS_CA_FILE);

    private static final String PREFIX = "shuttle.";

    public final List<WorkerAddress> workers;
    public final Duration timeout;
    public final int replicas;
    public final boolean pipelined;
    public final Optional<Path> secretFile;
    public final Optional<Path> tlsCaFile;

    /** Whether a new JobMaster may take over the results of the one before. */
    public final boolean jobRecovery;

    /** @throws IllegalConfigurationException naming the setting to change */
    public Settings(Configuration configuration) {
        refuseUnknownKeys(configuration);
        workers = workers(configuration);
        timeout = parse(configuration, TIMEOUT, "a time from 1s to 1d, such as 120s", Settings::timeout)
                .orElse(Patience.DEFAULT_TIMEOUT);
        replicas = parse(configuration, REPLICAS, "a number from 1 to " + Shuffle.MAX_REPLICAS, Settings::replicas)
                .orElse(1);
        pipelined = parse(configuration, PIPELINED, "true or false", Settings::truth)
                .orElse(false);
        secretFile = parse(configuration, SECRET_FILE, "the path of a file", Settings::path);
        tlsCaFile = parse(configuration, TLS_CA_FILE, "the path of a file", Settings::path);
        jobRecovery = configuration.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED);

        if (configuration.get(ExecutionOptions.BATCH_SHUFFLE_MODE).name().contains("HYBRID")) {
            throw refusal(NO_HYBRID);
        }
        if (pipelined && configuration.get(CheckpointingOptions.ENABLE_UNALIGNED)) {
            throw refusal(NO_UNALIGNED);
        }
    }

    private static void refuseUnknownKeys(Configuration configuration) {
        String unknown = configuration.keySet().stream()
                .filter(key -> key.regionMatches(true, 0, PREFIX, 0, PREFIX.length()) && !KEYS.contains(key))
                .sorted()
                .collect(Collectors.joining(", "));
        if (!unknown.isEmpty()) {
            throw refusal("Unknown setting " + unknown + ". Shuttle has " + String.join(", ", KEYS) + ".");
        }
    }

    /** Flink's lists are YAML lists, or have semicolons. Commas work too, as they do everywhere else in Shuttle. */
    private static List<WorkerAddress> workers(Configuration configuration) {
        ConfigOption<List<String>> option =
                ConfigOptions.key(WORKERS).stringType().asList().noDefaultValue();
        List<?> items = configuration
                .getOptional(option)
                .orElseThrow(() -> refusal("Set " + WORKERS + " to the workers' HOST:PORT,HOST:PORT,..."));
        try {
            return WorkerAddress.parseList(items.stream().map(String::valueOf).collect(Collectors.joining(",")));
        } catch (IllegalArgumentException e) {
            throw refusal(WORKERS + ": " + e.getMessage());
        }
    }

    private static <T> Optional<T> parse(
            Configuration configuration, String key, String expected, Function<String, T> parser) {
        ConfigOption<String> option = ConfigOptions.key(key).stringType().noDefaultValue();
        return configuration.getOptional(option).map(text -> {
            try {
                return parser.apply(text.strip());
            } catch (IllegalArgumentException e) {
                throw refusal(key + " must be " + expected + ", and not '" + text + "'.");
            }
        });
    }

    private static Duration timeout(String text) {
        Duration timeout = TimeUtils.parseDuration(text);
        require(timeout.compareTo(Patience.MIN_TIMEOUT) >= 0 && timeout.compareTo(Patience.MAX_TIMEOUT) <= 0);
        return timeout;
    }

    private static int replicas(String text) {
        int replicas = Integer.parseInt(text);
        require(replicas >= 1 && replicas <= Shuffle.MAX_REPLICAS);
        return replicas;
    }

    private static boolean truth(String text) {
        require(text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false"));
        return Boolean.parseBoolean(text);
    }

    private static Path path(String text) {
        require(!text.isEmpty());
        return Path.of(text);
    }

    private static void require(boolean valid) {
        if (!valid) {
            throw new IllegalArgumentException();
        }
    }

    private static IllegalConfigurationException refusal(String message) {
        return new IllegalConfigurationException(message.replaceAll("\\p{Cc}", "?"));
    }
}
