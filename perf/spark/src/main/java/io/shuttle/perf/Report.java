package io.shuttle.perf;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A whole benchmark. Its components, in snake case, are the fields of the JSON. */
record Report(Platform platform, String workerMemory, double scale, List<JobResult> jobs) {

    void writeJson(Path file) throws IOException {
        Files.createDirectories(file.toAbsolutePath().getParent());
        new ObjectMapper()
                .setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
                .writerWithDefaultPrettyPrinter()
                .writeValue(file.toFile(), this);
    }

    String markdown() {
        return """

        Spark %s (%s), Java %s, %s; %d cores of %s, %s of memory.
        Scale %s, worker memory %s. Results are equal. Figures are medians over the runs.
        The speed-up is the median of the rounds' ratios to the first contender.

        %s""".formatted(
                        platform.spark(),
                        SparkProcess.MASTER,
                        platform.java(),
                        platform.system(),
                        platform.cores(),
                        platform.processor(),
                        Table.bytes(platform.memoryBytes()),
                        scale,
                        workerMemory,
                        Table.render(jobs, Table.Column.values()));
    }
}
