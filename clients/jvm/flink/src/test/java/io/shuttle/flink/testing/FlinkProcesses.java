package io.shuttle.flink.testing;

import io.shuttle.testing.Poll;
import io.shuttle.testing.TestWorker;
import java.io.File;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A standalone cluster on loopback, with a config.yaml. Its processes have Shuttle only from the packaged jar. */
public final class FlinkProcesses implements AutoCloseable {
    private static final String[] SETTINGS = {
        "taskmanager.numberOfTaskSlots: 2",
        "taskmanager.cpu.cores: 1.0",
        "taskmanager.memory.framework.heap.size: 128m",
        "taskmanager.memory.framework.off-heap.size: 128m",
        "taskmanager.memory.task.heap.size: 128m",
        "taskmanager.memory.task.off-heap.size: 0m",
        "taskmanager.memory.managed.size: 32m",
        "taskmanager.memory.network.min: 64m",
        "taskmanager.memory.network.max: 64m",
        "taskmanager.memory.jvm-metaspace.size: 256m",
        "taskmanager.memory.jvm-overhead.min: 192m",
        "taskmanager.memory.jvm-overhead.max: 192m"
    };

    private final Path directory;
    private final int restPort = TestWorker.freePort();
    private final List<Process> processes = new ArrayList<>();

    public FlinkProcesses(Path directory, Configuration shuttle) throws IOException {
        this.directory = directory;
        Configuration all = TestCluster.configuration(SETTINGS);
        all.addAll(Configuration.fromMap(TestCluster.LOOPBACK));
        all.addAll(TestCluster.configuration(
                "rest.port: " + restPort,
                "jobmanager.rpc.port: " + TestWorker.freePort(),
                "io.tmp.dirs: " + directory));
        all.addAll(shuttle);
        Files.write(
                directory.resolve("config.yaml"),
                all.toMap().entrySet().stream()
                        .map(setting -> setting.getKey() + ": " + setting.getValue())
                        .toList());
        Files.writeString(directory.resolve("log4j2-test.properties"), """
                appender.out.type = Console
                appender.out.name = out
                rootLogger.level = INFO
                rootLogger.appenderRef.out.ref = out
                """);
    }

    public Process startJobManager() throws IOException {
        return start(StandaloneSessionClusterEntrypoint.class);
    }

    public Process startTaskManager(String... arguments) throws IOException {
        return start(TaskManagerRunner.class, arguments);
    }

    private Process start(Class<?> main, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:MaxDirectMemorySize=192m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                classPath(),
                main.getName(),
                "--configDir",
                directory.toString()));
        command.addAll(List.of(arguments));
        processes.add(new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(
                        directory.resolve("log").toFile()))
                .start());
        return processes.get(processes.size() - 1);
    }

    /** Without Hadoop, as in Flink's own distribution. The directory is first, so that a test can put resources there. */
    private String classPath() {
        Path jar = Path.of(System.getProperty("shuttle.jar"));
        if (!Files.exists(jar)) {
            throw new AssertionError("No " + jar + ". Run: make dist/" + jar.getFileName());
        }
        Stream<String> others = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry ->
                        !entry.matches(".*(\\bclasses(?<!test-classes)|shuttle-core[^/]*\\.jar|hadoop-client[^/]*)"));
        return Stream.concat(Stream.of(directory.toString(), jar.toString()), others)
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** Waits until the JobManager listens. */
    public StreamExecutionEnvironment environment(String... settings) {
        Poll.until("the JobManager listens", () -> {
            try (Socket socket = new Socket("127.0.0.1", restPort)) {
                return socket.isConnected();
            } catch (IOException notYet) {
                return false;
            }
        });
        return StreamExecutionEnvironment.createRemoteEnvironment(
                "127.0.0.1", restPort, TestCluster.configuration(settings));
    }

    /** Of all the processes. */
    public String log() throws IOException {
        return Files.readString(directory.resolve("log"));
    }

    @Override
    public void close() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
    }
}
