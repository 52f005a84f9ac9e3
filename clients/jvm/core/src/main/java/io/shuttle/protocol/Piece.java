package io.shuttle.protocol;

import java.nio.ByteBuffer;

/** A part of a run that is fetched and checked on its own: a batch of a raw run, or a chunk of a sorted one. */
public interface Piece {
    Run run();

    /** Where the payload starts, counted from the start of the run's table. */
    long offset();

    int storedBytes();

    /** Whether the remaining bytes of {@code payload}, which it leaves unread, are this piece's. */
    boolean matches(Scope scope, ByteBuffer payload);
}
