package io.shuttle.testing;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A real HDFS in a process of its own. One serves all of a JVM's tests, and ends when this JVM closes its input. */
public final class TestHdfs {
    private static final Pattern URL = Pattern.compile("\"url\":\"([^\"]+)\"");
    private static TestHdfs shared;

    private final Process process;
    private final BufferedReader answers;
    private final String url;
    private int roots;

    private TestHdfs() throws IOException {
        Path arguments = Path.of(System.getProperty("shuttle.hdfs.args", "perf/hdfs/target/hdfs.args"));
        if (!Files.exists(arguments)) {
            throw new AssertionError("No " + arguments + ". Run: mvn -q -f perf/hdfs compile");
        }
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Path log = Path.of("hdfs-test.log").toAbsolutePath();
        process = new ProcessBuilder(java, "-XX:TieredStopAtLevel=1", "@" + arguments, "--datanodes", "3")
                .redirectError(log.toFile())
                .start();
        answers = new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8));
        Matcher ready = URL.matcher(String.valueOf(answers.readLine()));
        if (!ready.find()) {
            throw new AssertionError("HDFS did not start: " + Files.readString(log));
        }
        url = ready.group(1);
    }

    public static synchronized TestHdfs shared() throws IOException {
        if (shared == null) {
            shared = new TestHdfs();
        }
        return shared;
    }

    /** The URL of a directory that no other test uses. */
    public synchronized String newRoot() {
        return url + "/tmp/shuttle-" + roots++;
    }

    /** Returns once the command has taken effect. */
    public synchronized void command(String line) throws IOException {
        process.getOutputStream().write((line + "\n").getBytes(StandardCharsets.UTF_8));
        process.getOutputStream().flush();
        String answer = answers.readLine();
        if (!"ok".equals(answer)) {
            throw new AssertionError("HDFS answered '" + line + "' with: " + answer);
        }
    }
}
