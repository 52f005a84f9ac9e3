package io.shuttle.perf;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Some processes, as the system accounts for them. As a service, it is one of which nothing else is known. */
record Processes(List<Long> ids) implements Service {
    static final Processes NONE = new Processes(List.of());

    /** Linux's code for setting a process's peak resident size back to its present one. */
    private static final String RESET_PEAK = "5";

    /** User and system time, with that of living descendants such as Python's workers. */
    double cpuSeconds() {
        long nanos = ids.stream()
                .map(id -> ProcessHandle.of(id).orElseThrow(() -> new Failure("process %d is not running", id)))
                .flatMap(process -> Stream.concat(Stream.of(process), process.descendants()))
                .distinct()
                .flatMap(process -> process.info().totalCpuDuration().stream())
                .mapToLong(Duration::toNanos)
                .sum();
        return nanos / 1e9;
    }

    /** The sum of the largest resident sizes since the last call, or 0 on a system that does not tell. */
    long takePeakResidentBytes() throws IOException {
        long bytes = 0;
        for (long id : ids) {
            bytes += ProcFiles.kibibytes(id + "/status", "VmHWM") * 1024;
            Path control = Path.of("/proc", Long.toString(id), "clear_refs");
            if (Files.isWritable(control)) {
                Files.writeString(control, RESET_PEAK);
            }
        }
        return bytes;
    }

    @Override
    public Usage usage() {
        return new Usage(cpuSeconds(), 0, 0, 0, 0);
    }

    @Override
    public boolean holdsNoShuffle() {
        return true;
    }

    @Override
    public Processes processes() {
        return this;
    }
}
