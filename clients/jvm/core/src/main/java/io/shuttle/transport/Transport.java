package io.shuttle.transport;

/** What tasks share. An engine uses {@link #shared()}. */
public final class Transport {
    private static final Transport SHARED = new Transport();

    final ConnectionPool connections = new ConnectionPool();
    final Outages outages = new Outages();
    private final BufferPool buffers = new BufferPool();

    public static Transport shared() {
        return SHARED;
    }

    public BufferPool buffers() {
        return buffers;
    }
}
