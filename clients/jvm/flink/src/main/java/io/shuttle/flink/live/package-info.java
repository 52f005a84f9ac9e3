/**
 * Pipelined edges. Each subpartition of each attempt is one of core's live streams, and one channel.
 *
 * <pre>
 * LivePartition -&gt; Lane -&gt; core's LiveWriter -&gt; a worker -&gt; core's LiveStream -&gt; LiveChannel -&gt; Flink's gate
 *
 * message   | an event, or any stretch of serialized records | kind u8 |
 * </pre>
 *
 * <p>Broadcast records and events go into every stream, where a blocking edge would share them: a reader that tails
 * could not tell a shared batch that is late from one that will never come.
 */
package io.shuttle.flink.live;
