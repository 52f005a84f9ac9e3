package io.shuttle.flink;

import io.shuttle.protocol.Messages;
import io.shuttle.storage.Call;
import java.util.HashSet;
import java.util.Set;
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
final class SecretFilter {
    private static final int MAX_CAUSES = 16;

    private SecretFilter() {}

    /** Call it before each use of a path, since Flink has Log4j reload its configuration when the file changes. */
    static void install() {
        try {
            Log4j.install();
        } catch (LinkageError otherLibrary) {
            // Flink can be run with Logback, which this leaves alone.
        }
    }

    private static final class Log4j extends AbstractFilter {
        // Guarded by the class.
        private static Configuration filtered;

        static synchronized void install() {
            Object context = LogManager.getContext(false);
            if (context instanceof LoggerContext && ((LoggerContext) context).getConfiguration() != filtered) {
                filtered = ((LoggerContext) context).getConfiguration();
                Set<Appender> appenders = new HashSet<>(filtered.getAppenders().values());
                appenders.addAll(filtered.getRootLogger().getAppenders().values());
                appenders.stream()
                        .filter(Filterable.class::isInstance)
                        .forEach(appender -> ((Filterable) appender).addFilter(new Log4j()));
            }
        }

        @Override
        public Result filter(LogEvent event) {
            return event.getThreadName().startsWith(Call.THREAD_NAME) && hasSecret(event)
                    ? Result.DENY
                    : Result.NEUTRAL;
        }

        private static boolean hasSecret(LogEvent event) {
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
