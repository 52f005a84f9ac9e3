package io.shuttle;

/** No worker granted a lease when the application started. */
public final class NoWorkerException extends ShuttleException {
    private static final long serialVersionUID = 1;

    private final boolean refusal;

    public NoWorkerException(String errors, boolean refusal) {
        super("No Shuttle worker can be reached. Tried " + errors);
        this.refusal = refusal;
    }

    /** Whether some worker is there, and disagrees with this application on the secret or on TLS. */
    public boolean isRefusal() {
        return refusal;
    }
}
