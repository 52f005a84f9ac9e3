package io.shuttle.storage;

import io.shuttle.protocol.Messages;
import java.util.Arrays;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.Configuration;
import org.apache.logging.log4j.core.filter.AbstractFilter;
import org.apache.logging.log4j.core.filter.Filterable;

/**
 * Hadoop's client logs the path of a file that it has trouble reading, and the path of a spill file is a secret. This
 * drops such lines when they come from Shuttle's storage threads. A read that fails is still logged, without its path.
 */
public final class SecretFilter {
    private static final int MAX_CAUSES = 16;

    private final String[] otherThreads;

    // Guarded by this.
    private final Set<Object> filteredAppenders = Collections.newSetFromMap(new WeakHashMap<>());

    /** The arguments are what the names start with of any other threads on which the engine's Hadoop client reads. */
    public SecretFilter(String... otherThreads) {
        this.otherThreads = otherThreads.clone();
    }

    /** Filters the appenders that Log4j has now. It makes new ones when it is reconfigured. */
    public synchronized void install() {
        try {
            new Log4j().install();
        } catch (LinkageError otherLibrary) {
            // An engine can be run with another logging library, which this leaves alone.
        }
    }

    private boolean readsStorage(String thread) {
        return thread.startsWith(Call.THREAD_NAME)
                || Arrays.stream(otherThreads).anyMatch(thread::startsWith);
    }

    /** Only this class names Log4j's, so the outer one loads without them. */
    private final class Log4j extends AbstractFilter {
        void install() {
            Object context = LogManager.getContext(false);
            if (context instanceof LoggerContext) {
                Configuration configuration = ((LoggerContext) context).getConfiguration();
                configuration.getAppenders().values().forEach(this::addTo);
                configuration.getRootLogger().getAppenders().values().forEach(this::addTo);
            }
        }

        private void addTo(Appender appender) {
            if (appender instanceof Filterable && filteredAppenders.add(appender)) {
                ((Filterable) appender).addFilter(this);
            }
        }

        @Override
        public Result filter(LogEvent event) {
            return readsStorage(event.getThreadName()) && hasSecret(event) ? Result.DENY : Result.NEUTRAL;
        }

        private boolean hasSecret(LogEvent event) {
            Throwable cause = event.getThrown();
            for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++) {
                if (Messages.hasSecret(cause.toString())) {
                    return true;
                }
                cause = cause.getCause();
            }
            return Messages.hasSecret(event.getMessage().getFormattedMessage());
        }
    }
}
