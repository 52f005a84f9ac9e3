package io.shuttle;

/** How the buffers of a writer or a merge count in the engine's memory. */
public interface MemoryGrant {
    /** For an engine that keeps no accounts. The client's own limit still holds. */
    MemoryGrant UNLIMITED = new MemoryGrant() {
        @Override
        public long acquire(long bytes) {
            return bytes;
        }

        @Override
        public void release(long bytes) {}
    };

    /** Returns how many of the bytes are granted. It must not call back into the client. */
    long acquire(long bytes);

    void release(long bytes);
}
