package io.shuttle.testing;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Runs a tool that must succeed. */
final class Command {
    private Command() {}

    /** The words are split at spaces, and the last arguments are not. */
    static void run(String program, String words, String... lastArguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(program));
        command.addAll(List.of(words.split(" ")));
        command.addAll(List.of(lastArguments));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new AssertionError(command + " failed: " + output);
        }
    }
}
