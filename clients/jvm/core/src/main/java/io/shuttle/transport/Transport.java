package io.shuttle.transport;

import io.shuttle.SharedStorage;
import io.shuttle.Shuffle;
import java.util.List;

/** What tasks share. An engine uses {@link #shared()}. */
public final class Transport {
    private static final int MAX_SHUFFLES = 1024;
    private static final Transport SHARED = new Transport();

    final ConnectionPool connections;
    final Outages outages;
    private final BufferPool buffers;
    private final Members members;
    private final StorageOutages storageOutages;
    private final Recent<List<?>, Oversized> oversized;
    private final SharedStorage storage;

    public Transport() {
        this(new Members());
    }

    public Transport(Members members) {
        this.connections = new ConnectionPool();
        this.outages = new Outages();
        this.buffers = new BufferPool();
        this.members = members;
        this.storageOutages = new StorageOutages();
        this.oversized = new Recent<>(MAX_SHUFFLES);
        this.storage = SharedStorage.NONE;
    }

    private Transport(Transport base, SharedStorage storage) {
        this.connections = base.connections;
        this.outages = base.outages;
        this.buffers = base.buffers;
        this.members = base.members;
        this.storageOutages = base.storageOutages;
        this.oversized = base.oversized;
        this.storage = storage;
    }

    public static Transport shared() {
        return SHARED;
    }

    /** The same shared state, for a reader that has this access to shared storage. */
    public Transport with(SharedStorage access) {
        return new Transport(this, access);
    }

    public BufferPool buffers() {
        return buffers;
    }

    public Members members() {
        return members;
    }

    public SharedStorage storage() {
        return storage;
    }

    public StorageOutages storageOutages() {
        return storageOutages;
    }

    public Oversized oversized(Shuffle shuffle) {
        return oversized.get(List.of(shuffle.token(), shuffle.number()), Oversized::new);
    }
}
