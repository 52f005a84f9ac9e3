package io.shuttle.protocol;

/** What a frame asks or answers. The ordinal is the code on the wire. */
public enum Kind {
    /** The worker's last frame on a connection that it cannot go on with. */
    GOODBYE,
    HELLO,
    LEASE,
    PUSH,
    LIST,
    FETCH,
    CHALLENGE,
    OPEN,
    APPEND,
    WATCH,
    TAIL
}
