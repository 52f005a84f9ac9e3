package io.shuttle.transport;

import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The directories that this JVM may not or cannot read, so that each task need not wait to find that out. */
public final class StorageOutages {
    private static final int MAX_DIRECTORIES = 256;
    private static final long AVOID_MINUTES = 5;
    private static final Logger LOG = LoggerFactory.getLogger(StorageOutages.class);

    private final Recent<String, Long> failedNanos = new Recent<>(MAX_DIRECTORIES);

    /** The reason must be fit for a log. */
    public synchronized void failed(String directory, String reason) {
        if (!shouldAvoid(directory)) {
            failedNanos.put(directory, System.nanoTime());
            LOG.warn(
                    "Cannot read Shuttle's shared storage, so reads go through the workers for {} minutes: {}",
                    AVOID_MINUTES,
                    reason);
        }
    }

    public boolean shouldAvoid(String directory) {
        Long failed = failedNanos.get(directory);
        return failed != null && System.nanoTime() - failed < TimeUnit.MINUTES.toNanos(AVOID_MINUTES);
    }
}
