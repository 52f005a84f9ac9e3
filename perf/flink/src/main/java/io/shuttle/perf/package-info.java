/**
 * Benchmarks of whole Flink jobs, on Flink's own shuffle and through Shuttle.
 *
 * <p>For each job, {@code FlinkBench} starts two MiniClusters in its own JVM, which differ only in their shuffle service,
 * and a worker. They take turns at the job, and every pair of results must be equal. The plugin is the packaged jar.
 */
package io.shuttle.perf;
