package io.shuttle.perf;

import java.io.IOException;

/** The processes that hold a contender's shuffle data, beside the engine's own. */
interface Service {
    /** What a service has done since it started. Only Shuttle's worker tells its bytes. */
    record Usage(double cpuSeconds, long pushedBytes, long fetchedBytes, long sortedBytes, long spilledBytes) {
        Usage since(Usage before) {
            return new Usage(
                    cpuSeconds - before.cpuSeconds,
                    pushedBytes - before.pushedBytes,
                    fetchedBytes - before.fetchedBytes,
                    sortedBytes - before.sortedBytes,
                    spilledBytes - before.spilledBytes);
        }
    }

    Usage usage() throws IOException;

    /** True also if the service does not tell. */
    boolean holdsNoShuffle() throws IOException;

    Processes processes();
}
