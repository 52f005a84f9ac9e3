package io.shuttle.perf;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;

/** The software and hardware that figures were measured on. */
record Platform(String spark, String java, String system, String processor, int cores, long memoryBytes) {

    static Platform current() throws IOException {
        String architecture = System.getProperty("os.arch");
        return new Platform(
                sparkVersion(),
                System.getProperty("java.version"),
                System.getProperty("os.name") + " " + architecture,
                ProcFiles.field("cpuinfo", "model name").orElse(architecture),
                Runtime.getRuntime().availableProcessors(),
                ProcFiles.kibibytes("meminfo", "MemTotal") * 1024);
    }

    /** The major and minor version, as in the plugin jar's name. */
    static String sparkLine() {
        String version = sparkVersion();
        return version.substring(0, version.lastIndexOf('.'));
    }

    static String sparkVersion() {
        try (InputStream file = Platform.class.getResourceAsStream("/spark-version-info.properties")) {
            Properties properties = new Properties();
            properties.load(file);
            return properties.getProperty("version");
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
