package io.shuttle.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.runtime.util.EnvironmentInformation;

/** The plugin extends classes that Flink changes between minor versions, so each jar is for one line. */
final class FlinkLine {
    private FlinkLine() {}

    static void check() {
        check(builtFor(), EnvironmentInformation.getVersion());
    }

    static void check(String line, String running) {
        if (!running.equals(line) && !running.startsWith(line + ".") && !running.startsWith(line + "-")) {
            throw new IllegalConfigurationException("This is shuttle-flink-" + line + ".jar, but Flink's version is "
                    + running + ". Use the jar for that version: there is one for each of 1.20 and 2.0 to 2.3.");
        }
    }

    static String builtFor() {
        try (InputStream text = FlinkLine.class.getResourceAsStream("build.properties")) {
            Properties properties = new Properties();
            properties.load(text);
            return properties.getProperty("line");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
