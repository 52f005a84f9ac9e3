package io.shuttle.perf;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Counts what Spark's tasks are doing. Unlike a flight recording it sees threads that are in native code or blocked,
 * which is where stock Spark's shuffle files cost. It stops them only at safepoints, so it suits coarse shares alone.
 */
final class Sampler implements AutoCloseable {
    private static final long INTERVAL_MILLIS = 10;

    private final Map<Activity, Integer> counts = new ConcurrentHashMap<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

    Sampler() {
        timer.scheduleWithFixedDelay(this::sample, 0, INTERVAL_MILLIS, TimeUnit.MILLISECONDS);
    }

    Map<Activity, Integer> counts() {
        return Map.copyOf(counts);
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }

    private void sample() {
        long[] tasks = Stream.of(ManagementFactory.getThreadMXBean().dumpAllThreads(false, false, 0))
                .filter(thread -> thread.getThreadName().startsWith("Executor task launch worker for task"))
                .mapToLong(ThreadInfo::getThreadId)
                .toArray();
        for (ThreadInfo task : ManagementFactory.getThreadMXBean().getThreadInfo(tasks, Integer.MAX_VALUE)) {
            // An idle thread keeps the name of its last task.
            if (task != null && isInTask(task.getStackTrace())) {
                counts.merge(Activity.of(task.getStackTrace()), 1, Integer::sum);
            }
        }
    }

    private static boolean isInTask(StackTraceElement[] stack) {
        return Stream.of(stack).anyMatch(frame -> frame.getClassName().endsWith("Executor$TaskRunner"));
    }
}
