package io.shuttle;

/** No worker answered when the application started. */
public final class NoWorkerException extends ShuttleException {
    private static final long serialVersionUID = 1;

    public NoWorkerException(String errors) {
        super("No Shuttle worker can be reached. Tried " + errors);
    }
}
