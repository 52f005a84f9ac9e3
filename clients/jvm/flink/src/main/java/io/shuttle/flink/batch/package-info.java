/**
 * Blocking edges. A Flink result is one shuffle, a producer is a map, and a subpartition is a partition.
 *
 * <pre>
 * BatchPartition -&gt; BatchBuffer -&gt; core's BatchWriter -&gt; workers -&gt; core's BatchReader -&gt; BatchInput -&gt; Flink's gate
 * </pre>
 *
 * <p>Each attempt writes a <b>data stream</b> for each subpartition, and one <b>shared stream</b> of its broadcast
 * records and events, which all consumers read. Flink does not say which streams are empty, so each has a last batch,
 * and the ledger expects them all. Each stream has its own sequence numbers, so any gap is a loss.
 *
 * <p>A data batch is serialized records, and a shared batch is {@code Frames}. No batch has both
 * something from before a turn from the one kind to the other and something from after it. In place of its count of
 * records, which Flink has no use for, a data batch says how many shared batches come before it: its <b>position</b>.
 * That is in the workers' tables, so {@code ProducerOrder} can put each producer's batches back in order before any is
 * fetched.
 */
package io.shuttle.flink.batch;
