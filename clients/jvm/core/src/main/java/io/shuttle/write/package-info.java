/**
 * Writes one attempt's output, in three steps that each have a class:
 *
 * <ol>
 *   <li>{@link io.shuttle.write.RecordWriter} gathers records in a buffer for each partition, and cuts batches.
 *   <li>{@link io.shuttle.write.BatchWriter} numbers the batches and compresses them into a push for each worker.
 *   <li>{@code Pusher} sends the pushes, and keeps each until enough workers have acknowledged it.
 * </ol>
 *
 * <p>{@link io.shuttle.write.KeyedWriter} stands before the first step for records that workers should sort.
 *
 * <p>A writer belongs to one thread. After an exception it can only be closed.
 */
package io.shuttle.write;
