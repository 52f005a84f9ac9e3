package io.shuttle.perf;

/**
 * The cost of one run of one query on one side.
 *
 * @param shuffleBytes what Spark reports as written, after compression
 * @param reduceSpillBytes what stages that read a shuffle spilled, by its size in memory
 * @param wireBytes what crossed any network interface, in either direction
 * @param sortedBytes what the worker reports as sorted
 * @param servicePeakBytes the largest resident size of the service, with what it has kept from earlier runs
 */
record Sample(
        double wallSeconds,
        double jvmCpuSeconds,
        double serviceCpuSeconds,
        long shuffleBytes,
        long reduceSpillBytes,
        long wireBytes,
        long pushedBytes,
        long fetchedBytes,
        long sortedBytes,
        long workerSpillBytes,
        long servicePeakBytes) {

    Sample plus(Sample other) {
        return new Sample(
                wallSeconds + other.wallSeconds,
                jvmCpuSeconds + other.jvmCpuSeconds,
                serviceCpuSeconds + other.serviceCpuSeconds,
                shuffleBytes + other.shuffleBytes,
                reduceSpillBytes + other.reduceSpillBytes,
                wireBytes + other.wireBytes,
                pushedBytes + other.pushedBytes,
                fetchedBytes + other.fetchedBytes,
                sortedBytes + other.sortedBytes,
                workerSpillBytes + other.workerSpillBytes,
                Math.max(servicePeakBytes, other.servicePeakBytes));
    }
}
