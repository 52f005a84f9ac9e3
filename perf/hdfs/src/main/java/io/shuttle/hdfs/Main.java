package io.shuttle.hdfs;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileUtil;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Starts the cluster, says where it is, and keeps it until its user leaves. */
@Command(
        name = "hdfs",
        showDefaultValues = true,
        description = "Runs HDFS on 127.0.0.1. Prints a line of JSON when ready, then obeys commands on standard input"
                + " until that closes.")
public final class Main implements Callable<Integer> {
    @Option(names = "--directory", description = "An empty directory for the data. Default: a temporary one.")
    private Path directory;

    @Option(names = "--datanodes", description = "How many datanodes to start.")
    private int datanodes = 1;

    @Option(names = "--port", description = "The first namenode's port; 0 picks a free one.")
    private int port;

    @Option(names = "--ha", description = "Start two namenodes under one nameservice.")
    private boolean highlyAvailable;

    @Option(names = "--kerberos", description = "Start a KDC, and require its tickets.")
    private boolean kerberos;

    @Option(names = "--try", description = "Print instructions for a person, and wait for Ctrl-C.")
    private boolean trial;

    @Option(names = "--help", usageHelp = true, description = "Show this help.")
    private boolean help;

    public static void main(String[] arguments) {
        CommandLine commandLine = new CommandLine(new Main()).setExecutionExceptionHandler((problem, line, parsed) -> {
            line.getErr().println("hdfs: " + problem);
            return 1;
        });
        System.exit(commandLine.execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (datanodes < 1) {
            throw new IllegalArgumentException("--datanodes must be at least 1");
        }
        Path home = prepareDirectory();
        // Jetty unpacks its pages into the temporary directory, and leaves them there.
        System.setProperty("java.io.tmpdir", home.toString());
        Realm realm = kerberos ? new Realm(home.resolve("kerberos")) : null;
        Cluster cluster = new Cluster(home, datanodes, port, highlyAvailable, realm);
        Path configDirectory = home.resolve("conf");
        cluster.writeClientConfig(configDirectory);
        if (trial) {
            printInstructions(cluster, configDirectory, realm);
            Thread.currentThread().join();
        }
        printReady(cluster, configDirectory, realm);
        obey(new Commands(cluster));
        return 0;
    }

    private Path prepareDirectory() throws IOException {
        if (directory == null) {
            Path temporary = Files.createTempDirectory("shuttle-hdfs-");
            Runtime.getRuntime().addShutdownHook(new Thread(() -> FileUtil.fullyDelete(temporary.toFile())));
            return temporary;
        }
        Files.createDirectories(directory);
        try (Stream<Path> entries = Files.list(directory)) {
            if (entries.findAny().isPresent()) {
                throw new IOException(directory + " is not empty, and formatting HDFS could erase what it holds");
            }
        }
        return directory.toAbsolutePath();
    }

    private static void printInstructions(Cluster cluster, Path configDirectory, Realm realm) {
        System.out.printf("HDFS is running at %s. Point a worker at it:%n%n", cluster.url());
        System.out.printf("  export HADOOP_CONF_DIR=%s%n", configDirectory);
        if (realm != null) {
            System.out.printf("  export KRB5_CONFIG=%s%n", realm.krb5Config());
            System.out.printf("  kinit -k -t %s %s%n", realm.keytab(), Realm.WORKER);
        }
        System.out.printf("  shuttle serve --spill %s/tmp/shuttle%n%n", cluster.url());
        System.out.println("Press Ctrl-C to stop it.");
    }

    private static void printReady(Cluster cluster, Path configDirectory, Realm realm) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("url", cluster.url());
        fields.put("config_directory", configDirectory);
        if (realm != null) {
            fields.put("krb5_config", realm.krb5Config());
            fields.put("keytab", realm.keytab());
            fields.put("principal", Realm.WORKER);
            fields.put("reader_principal", Realm.READER);
        }
        System.out.println(fields.entrySet().stream()
                .map(field -> quote(field.getKey()) + ":" + quote(field.getValue()))
                .collect(Collectors.joining(",", "{", "}")));
    }

    private static String quote(Object value) {
        return '"' + value.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    private static void obey(Commands commands) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            System.out.println(commands.answer(line));
        }
    }
}
