package io.shuttle.write;

import io.shuttle.MemoryGrant;

/** Counts the capacity of one writer's buffers against its own limit and the engine's grant. */
final class BufferBudget {
    /** What a writer may use without asking, so that it makes progress when the engine has nothing to give. */
    private static final long BASE_BYTES = 2 << 20;

    private static final long MAX_BYTES = 64 << 20;
    private static final long STEP_BYTES = 2 << 20;
    private static final long FIRST_CLEARS_AFTER_DENIAL = 4;

    private final MemoryGrant grant;
    private long usedBytes;
    private long grantedBytes;

    // A request can make the task's other consumers spill, to disk, so each denial doubles the pause before the next.
    private long clearsUntilAsking;
    private long clearsAfterDenial = FIRST_CLEARS_AFTER_DENIAL;

    BufferBudget(MemoryGrant grant) {
        this.grant = grant;
    }

    boolean tryUse(int bytes) {
        if (!fits(bytes) && clearsUntilAsking == 0 && BASE_BYTES + grantedBytes < MAX_BYTES) {
            ask();
        }
        if (!fits(bytes)) {
            return false;
        }
        usedBytes += bytes;
        return true;
    }

    private void ask() {
        long wanted = Math.min(STEP_BYTES, MAX_BYTES - BASE_BYTES - grantedBytes);
        long granted = grant.acquire(wanted);
        grantedBytes += granted;
        if (granted < wanted) {
            clearsUntilAsking = clearsAfterDenial;
            clearsAfterDenial *= 2;
        }
    }

    private boolean fits(int bytes) {
        return usedBytes + bytes <= BASE_BYTES + grantedBytes;
    }

    /** The buffers are gone, and the grant stays for the next ones. */
    void clear() {
        usedBytes = 0;
        clearsUntilAsking = Math.max(0, clearsUntilAsking - 1);
    }

    /** Gives the grant back, and returns its size. */
    long release() {
        long released = grantedBytes;
        if (released > 0) {
            grant.release(released);
        }
        grantedBytes = 0;

        return released;
    }
}
