package io.shuttle.perf;

import java.util.List;

/** A whole benchmark, as it is in the JSON. */
record Report(Platform platform, List<SpeedUp> speedUps, List<JobResult> jobs) {

    static Report of(Platform platform, List<JobResult> jobs) {
        return new Report(
                platform, jobs.stream().flatMap(job -> job.speedUps().stream()).toList(), jobs);
    }

    String markdown() {
        return """

        Spark %s (%s), Java %s, %s; %d cores of %s, %s of memory.
        Results are equal. Figures are medians over the runs.
        The speed-up is the median of the rounds' ratios to the first contender.

        %s""".formatted(
                        platform.spark(),
                        SparkProcess.MASTER,
                        platform.java(),
                        platform.system(),
                        platform.cores(),
                        platform.processor(),
                        Table.bytes(platform.memoryBytes()),
                        Table.render(jobs, Table.Column.values()));
    }
}
