package io.shuttle.write;

/** How a writer's buffers count in the engine's memory. */
public interface MemoryGrant {
    /** For an engine that keeps no accounts. The writer's own limit still holds. */
    MemoryGrant UNLIMITED = new MemoryGrant() {
        @Override
        public long acquire(long bytes) {
            return bytes;
        }

        @Override
        public void release(long bytes) {}
    };

    /** Returns how many of the bytes are granted. It must not call back into the writer. */
    long acquire(long bytes);

    void release(long bytes);
}
