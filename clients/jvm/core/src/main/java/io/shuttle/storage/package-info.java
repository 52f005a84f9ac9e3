/**
 * Reads spill files straight from shared storage, through the engine's {@link io.shuttle.SharedStorage}.
 *
 * <p>A reader has one {@link io.shuttle.storage.SharedFiles}. File systems block with no deadline, so every call runs
 * on one of the JVM's storage threads while the task waits for a bounded time. A call owns the array that it fills, so
 * one that the task has given up on can do no harm.
 *
 * <p>The URLs here are secret. No message has one, and no exception of the file system is passed on as a cause.
 */
package io.shuttle.storage;
