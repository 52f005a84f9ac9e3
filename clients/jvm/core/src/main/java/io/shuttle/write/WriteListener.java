package io.shuttle.write;

/** Feeds the engine's metrics, batch by batch and on the writer's thread. */
public interface WriteListener {
    WriteListener NONE = new WriteListener() {};

    default void batchWritten(int records, int storedBytes) {}

    /** Time spent sending, and waiting for acknowledgements. */
    default void pushed(long nanos) {}
}
