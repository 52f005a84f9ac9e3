package io.shuttle.read;

/** Feeds the engine's metrics, on the reader's thread. */
public interface ReadListener {
    ReadListener NONE = new ReadListener() {};

    /** A batch or a chunk has arrived. */
    default void pieceRead(int storedBytes, boolean endsStream) {}

    /** Time spent listing and fetching, during which the task had no records to work on. */
    default void waited(long nanos) {}
}
