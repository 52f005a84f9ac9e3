package io.shuttle.perf;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.apache.spark.launcher.JavaModuleOptions;

/** A child JVM that runs {@link SparkDriver}. Calls go to it one at a time. */
final class SparkProcess implements AutoCloseable {
    static final String MASTER = "local[2]";

    private static final Map<String, String> COMMON_SETTINGS = Map.of(
            "spark.master",
            MASTER,
            "spark.app.name",
            "shuttle-perf",
            "spark.ui.enabled",
            "false",
            "spark.driver.host",
            Worker.LOOPBACK,
            "spark.driver.bindAddress",
            Worker.LOOPBACK,
            "spark.sql.datetime.java8API.enabled",
            "true");

    /** Standard output carries the replies, so the JVM must keep its own messages off it. */
    private static final List<String> QUIET_OUTPUT =
            List.of("-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-Xlog:all=warning:stderr");

    private final ChildProcess child;
    private final File localDirectory;
    private final Duration callLimit;

    /**
     * Starts the JVM and does not wait for it.
     *
     * @param flags JVM flags, with Spark's settings among them as system properties
     */
    SparkProcess(String name, List<String> flags, List<Path> jars, Path directory, Duration callLimit)
            throws IOException {
        this.localDirectory = directory.resolve("local").toFile();
        this.callLimit = callLimit;

        ProcessBuilder builder = new ProcessBuilder(command(flags, jars)).directory(directory.toFile());
        builder.environment().put("SPARK_LOCAL_IP", Worker.LOOPBACK);
        builder.environment().put("SPARK_LOCAL_DIRS", localDirectory.toString());
        this.child = new ChildProcess("Spark (" + name + ")", builder, directory.resolve("spark.log"));
    }

    static List<String> asFlags(Map<String, String> settings) {
        return settings.entrySet().stream()
                .map(setting -> "-D" + setting.getKey() + "=" + setting.getValue())
                .toList();
    }

    @SuppressWarnings("unchecked") // The child replies with what the call returned.
    <T> T call(SparkDriver.Call<T> call) throws IOException, InterruptedException {
        // A pipe has no timeout of its own, so another thread does the waiting.
        FutureTask<Object> reply = new FutureTask<>(() -> exchange(call));
        new Thread(reply, "spark-call").start();
        try {
            return (T) reply.get(callLimit.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException error) {
            child.kill();
            throw child.failure("did not answer in " + callLimit.toSeconds() + " s");
        } catch (ExecutionException error) {
            throw child.failure("failed (" + error.getCause() + ")");
        }
    }

    void run(SparkDriver.Action action) throws IOException, InterruptedException {
        call(driver -> {
            action.apply(driver);
            return null;
        });
    }

    double cpuSeconds() {
        return child.processes().cpuSeconds();
    }

    boolean hasShuffleFiles() {
        return filesUnder(localDirectory).anyMatch(file -> file.getName().startsWith("shuffle_"));
    }

    /** Lets the JVM end by itself first, which is when it writes a flight recording. */
    @Override
    public void close() {
        // Closing fails if the JVM has died, which the call that found it so has reported.
        IOUtils.closeQuietly(child.process().getOutputStream());
        child.awaitExit();
        child.kill();
    }

    private Object exchange(SparkDriver.Call<?> call) throws IOException, ClassNotFoundException {
        Messages.write(child.process().getOutputStream(), call);
        return Messages.read(child.process().getInputStream());
    }

    private static List<String> command(List<String> flags, List<Path> jars) {
        List<String> classPath = new ArrayList<>(List.of(System.getProperty("java.class.path")));
        jars.forEach(jar -> classPath.add(jar.toAbsolutePath().toString()));

        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(JavaModuleOptions.defaultModuleOptions().split(" ")));
        command.addAll(QUIET_OUTPUT);
        command.addAll(asFlags(COMMON_SETTINGS));
        command.addAll(flags);
        command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath)));
        command.add(SparkDriver.class.getName());
        return command;
    }

    /** Unlike Files.walk, this does not fail when Spark deletes a file meanwhile. */
    private static Stream<File> filesUnder(File file) {
        File[] children = file.listFiles();
        return children == null ? Stream.of(file) : Stream.of(children).flatMap(SparkProcess::filesUnder);
    }
}
