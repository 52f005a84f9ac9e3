/**
 * Live streams, which are read while they are written. The engine's master {@linkplain io.shuttle.live.LiveOutput#open
 * opens} an output for each producer, one {@link io.shuttle.live.LiveWriter} writes it, and each of its partitions is
 * one {@link io.shuttle.live.LiveStream} of a {@link io.shuttle.live.LiveReader}.
 *
 * <p>A stream is a sequence of opaque messages, each one batch. The worker forgets a batch once it has sent it, so there
 * is no retry and no replica: a broken connection, a silent worker or a gap fails the task. A writer has a thread, and a
 * reader one for each of its workers, so no method but {@code LiveOutput.open} waits. Callbacks and futures run on
 * those threads with no lock held, and must not wait either.
 */
package io.shuttle.live;
