/**
 * The JobManager's side. Each job is one of Shuttle's applications, with a token and a lease of its own, from the time
 * that it first has an edge through Shuttle.
 *
 * <p>Flink calls in from each job's main thread, and from others. A job's lock comes before its application's.
 */
package io.shuttle.flink.master;
