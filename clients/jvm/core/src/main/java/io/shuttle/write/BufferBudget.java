package io.shuttle.write;

/** Counts the capacity of one writer's buffers against its own limit and the engine's grant. */
final class BufferBudget {
    /** What a writer may use without asking, so that it makes progress when the engine has nothing to give. */
    static final long BASE_BYTES = 2 << 20;

    private static final long MAX_BYTES = 64 << 20;
    private static final long STEP_BYTES = 2 << 20;

    private final MemoryGrant grant;
    private long usedBytes;
    private long grantedBytes;
    private boolean denied;

    BufferBudget(MemoryGrant grant) {
        this.grant = grant;
    }

    boolean tryUse(int bytes) {
        // Asking again after a denial would make the task's other consumers spill again and again, to disk.
        if (!fits(bytes) && !denied && BASE_BYTES + grantedBytes < MAX_BYTES) {
            long granted = grant.acquire(STEP_BYTES);
            grantedBytes += granted;
            denied = granted < STEP_BYTES;
        }
        if (!fits(bytes)) {
            return false;
        }
        usedBytes += bytes;
        return true;
    }

    private boolean fits(int bytes) {
        return usedBytes + bytes <= BASE_BYTES + grantedBytes;
    }

    /** The buffers are gone, and the grant stays for the next ones. */
    void clear() {
        usedBytes = 0;
    }

    /** Gives the grant back, and returns its size. */
    long release() {
        long released = grantedBytes;
        if (released > 0) {
            grant.release(released);
        }
        grantedBytes = 0;
        denied = false;
        return released;
    }
}
