package io.shuttle.perf.chaos;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/**
 * The commands on standard input. Each is answered by one line: "ok", perhaps with a result after a space, or "error"
 * and the reason.
 *
 * <pre>
 * jobs                      answers with their names
 * start-stock               starts an application on the engine's own shuffle
 * start WORKERS REPLICAS    starts one on Shuttle
 * run JOB                   answers with the digest of its result
 * reruns                    answers with the number of tasks that the last job ran again
 * </pre>
 */
final class Commands {
    private static final int MAX_REASON_LENGTH = 1000;

    private Commands() {}

    /** Ends the JVM when the input closes, so that it does not outlive its parent. */
    static void obey(Engine engine) throws IOException {
        // The engine's threads would keep the JVM up after an Error, which would then pass for a hang.
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        PrintStream answers = System.out;
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            System.err.println("> " + line);
            answers.println(answer(engine, line));
        }
        System.exit(0);
    }

    private static String answer(Engine engine, String line) {
        try {
            return "ok " + run(engine, line.split(" "));
        } catch (Exception problem) {
            problem.printStackTrace();
            return "error " + reason(problem);
        }
    }

    private static Object run(Engine engine, String[] words) throws Exception {
        switch (words[0]) {
            case "jobs":
                return String.join(" ", engine.jobs());
            case "start-stock":
                engine.startStock();
                return "";
            case "start":
                engine.start(words[1], Integer.parseInt(words[2]));
                return "";
            case "run":
                return engine.run(words[1]);
            case "reruns":
                return engine.reruns();
            default:
                throw new IllegalArgumentException("unknown command: " + words[0]);
        }
    }

    private static String reason(Throwable problem) {
        Throwable root = problem;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        String text = root.toString().replaceAll("\\s+", " ");
        return text.substring(0, Math.min(text.length(), MAX_REASON_LENGTH));
    }
}
