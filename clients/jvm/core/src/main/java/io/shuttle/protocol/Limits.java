package io.shuttle.protocol;

/** The limits of the protocol. A worker refuses a request that is past one. */
public final class Limits {
    public static final int META_BYTES = 64 << 10;
    public static final int DATA_BYTES = 4 << 20;
    public static final int BATCH_RAW_BYTES = 1 << 20;
    public static final int PUSH_BATCHES = 2047;
    public static final int FETCH_RANGES = 2730;
    public static final int RUN_BATCHES = 8192;
    public static final int RUN_CHUNKS = 8192;
    public static final int CHUNK_RAW_BYTES = BATCH_RAW_BYTES + Chunk.BATCH_INDEX_BYTES;
    public static final int PARTITIONS = 1 << 24;
    public static final int NAME_BYTES = 1024;
    public static final int SHUFFLE_WORKERS = 16;
    public static final int LIVE_PARTITIONS = 32768;

    /** This client's own limit, since it holds a record in one array. */
    public static final int RECORD_BYTES = Integer.MAX_VALUE - 16;

    private Limits() {}
}
