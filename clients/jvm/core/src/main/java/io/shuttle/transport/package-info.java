/**
 * Connections to workers, and the state that all tasks of a JVM share: idle connections, direct buffers, the
 * members, which workers and directories are out of reach, and which partitions are oversized.
 *
 * <p>{@link io.shuttle.transport.Transport} and its parts are thread-safe, each behind its own lock, and none calls
 * another while it holds one. A {@link io.shuttle.transport.Link} and its connection belong to one task, whose thread
 * does the I/O. Every wait is bounded by that task's {@link io.shuttle.transport.Patience}.
 */
package io.shuttle.transport;
