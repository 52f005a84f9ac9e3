package io.shuttle.read;

/** Feeds the engine's metrics, on the reader's thread. */
public interface ReadListener {
    ReadListener NONE = new ReadListener() {};

    default void batchRead(int storedBytes, boolean endsStream) {}

    /** Time spent listing and fetching, during which the task had no records to work on. */
    default void waited(long nanos) {}
}
