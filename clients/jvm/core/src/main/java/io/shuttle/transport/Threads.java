package io.shuttle.transport;

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Daemon threads, and bounded pools of them, which end when they have been idle for a while. */
public final class Threads {
    private static final long IDLE_SECONDS = 30;

    private Threads() {}

    /** Not yet started. What a task keeps in inheritable thread-locals does not live on in it. */
    public static Thread daemon(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 0, false);
        thread.setDaemon(true);
        // The thread outlives the job that starts it, and Flink closes a job's class loader when the job ends.
        thread.setContextClassLoader(Threads.class.getClassLoader());
        return thread;
    }

    /** Callers bound the queue, by how many tasks each has outstanding. */
    public static ScheduledThreadPoolExecutor pool(String name, int threads) {
        AtomicInteger count = new AtomicInteger();
        ScheduledThreadPoolExecutor pool =
                new ScheduledThreadPoolExecutor(threads, work -> daemon(name + "-" + count.incrementAndGet(), work));
        pool.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
        pool.allowCoreThreadTimeOut(true);
        pool.setRemoveOnCancelPolicy(true);
        return pool;
    }
}
