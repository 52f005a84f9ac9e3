package io.shuttle.read;

import java.io.IOException;

/** Gives a cursor the raw bytes of its run's wanted chunks, in order. */
interface ChunkSource {
    /** The next chunk starts at index 0. The array is the caller's until it is recycled. */
    byte[] take() throws IOException;

    default void recycle(byte[] array) {}

    /** Says that no more chunks will be taken. */
    default void drop() {}
}
