package io.shuttle.perf;

/**
 * The cost of one run of one query on one side.
 *
 * @param shuffleBytes what Spark reports as written, after compression
 * @param reduceSpillBytes what stages that read a shuffle spilled, by its size in memory
 * @param reduceSpillDiskBytes the same spill, by its size on disk
 * @param sortedBytes what the worker reports as sorted
 */
record Sample(
        double wallSeconds,
        double jvmCpuSeconds,
        double workerCpuSeconds,
        long shuffleBytes,
        long reduceSpillBytes,
        long reduceSpillDiskBytes,
        long pushedBytes,
        long fetchedBytes,
        long sortedBytes,
        long workerSpillBytes) {

    Sample plus(Sample other) {
        return new Sample(
                wallSeconds + other.wallSeconds,
                jvmCpuSeconds + other.jvmCpuSeconds,
                workerCpuSeconds + other.workerCpuSeconds,
                shuffleBytes + other.shuffleBytes,
                reduceSpillBytes + other.reduceSpillBytes,
                reduceSpillDiskBytes + other.reduceSpillDiskBytes,
                pushedBytes + other.pushedBytes,
                fetchedBytes + other.fetchedBytes,
                sortedBytes + other.sortedBytes,
                workerSpillBytes + other.workerSpillBytes);
    }
}
