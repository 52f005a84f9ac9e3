package io.shuttle.protocol;

/** The outcome of a request, and what a client does about it. The ordinal is the code on the wire. */
public enum Status {
    OK(Action.NONE),
    BUSY(Action.RETRY_HERE),
    CORRUPT(Action.RETRY_HERE),
    FULL(Action.NEXT_WORKER),
    OVERLOADED(Action.NEXT_WORKER),
    MISSING(Action.COPY_LOST),
    DROPPED(Action.FAIL),
    MALFORMED(Action.FAIL),
    VERSION(Action.FAIL),
    DRAINING(Action.NEXT_WORKER),
    DENIED(Action.FAIL),
    QUOTA(Action.FAIL),
    /** Any code from a later version. It is never success. */
    UNKNOWN(Action.NEXT_WORKER);

    /** The classes of statuses. */
    public enum Action {
        NONE,
        RETRY_HERE,
        NEXT_WORKER,
        COPY_LOST,
        FAIL
    }

    private static final Status[] BY_CODE = values();

    private final Action action;

    Status(Action action) {
        this.action = action;
    }

    public Action action() {
        return action;
    }

    static Status of(int code) {
        return BY_CODE[Math.min(code, UNKNOWN.ordinal())];
    }
}
