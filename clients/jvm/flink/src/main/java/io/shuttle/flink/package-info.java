/**
 * Shuttle as Flink's shuffle service. It wraps Flink's own, and routes each edge by its type.
 *
 * <pre>
 * JobManager    ShuttleShuffleServiceFactory -&gt; master: leases, places, losses, recovery
 * TaskManager   ShuttleShuffleServiceFactory -&gt; ShuttleEnvironment -+-&gt; batch: blocking edges
 *                                                                   +-&gt; live: pipelined edges, if they are switched on
 *                                                                   +-&gt; Netty: all others
 * </pre>
 *
 * <p>The master's descriptors tell a TaskManager which way an edge takes. The folders flink-1 and flink-2 have the few
 * lines that differ between Flink's major versions.
 */
package io.shuttle.flink;
