package io.shuttle.testing;

import io.shuttle.MemoryGrant;

/** An engine with only so much memory to give. */
public final class CountingGrant implements MemoryGrant {
    public long held;
    public long peak;
    public int requests;

    private final long available;

    public CountingGrant(long available) {
        this.available = available;
    }

    @Override
    public long acquire(long bytes) {
        long granted = Math.min(bytes, available - held);
        requests++;
        held += granted;
        peak = Math.max(peak, held);
        return granted;
    }

    @Override
    public void release(long bytes) {
        held -= bytes;
    }
}
