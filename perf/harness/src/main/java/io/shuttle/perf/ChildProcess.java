package io.shuttle.perf;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A process that this program started, what it has used, and its log. */
final class ChildProcess {
    private static final int EXIT_LIMIT_SECONDS = 20;
    private static final int LOG_LINES_SHOWN = 60;

    private final String name;
    private final Process process;
    private final Path log;

    ChildProcess(String name, ProcessBuilder builder, Path log) throws IOException {
        this.name = name;
        this.log = log;
        this.process = builder.redirectError(log.toFile()).start();
    }

    Process process() {
        return process;
    }

    Processes processes() {
        return new Processes(List.of(process.pid()));
    }

    /** An error that carries the log, which is deleted with the other scratch files. */
    Failure failure(String problem) throws IOException {
        List<String> lines = new String(Files.readAllBytes(log), StandardCharsets.UTF_8)
                .lines()
                .filter(line -> !line.startsWith("\tat "))
                .toList();
        List<String> tail = lines.subList(Math.max(0, lines.size() - LOG_LINES_SHOWN), lines.size());
        return new Failure("%s %s. Its log ends:%n%s", name, problem, String.join("\n", tail));
    }

    void awaitExit() {
        process.onExit()
                .completeOnTimeout(process, EXIT_LIMIT_SECONDS, TimeUnit.SECONDS)
                .join();
    }

    void kill() {
        process.destroyForcibly();
        awaitExit();
    }
}
