package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/** Decodes tables: the data of a List reply, or the start of a run in a spill file. */
public final class Tables {
    private static final int HEADER_BYTES = 28;
    private static final int BATCH_COUNT_OFFSET = 20;
    private static final int CHUNK_COUNT_OFFSET = 24;
    private static final int ENTRY_BYTES = 40;

    static final int MAX_TABLE_BYTES =
            HEADER_BYTES + Limits.RUN_BATCHES * ENTRY_BYTES + Limits.RUN_CHUNKS * Chunk.ENTRY_BYTES;

    private Tables() {}

    /**
     * Passes on every batch in the order listed, each only once its table's checksum has passed.
     *
     * @param locations empty, or one for each table, which is null if the run is not on shared storage
     */
    public static void decode(
            ByteBuffer data, List<Location> locations, Scope scope, int worker, Consumer<Batch> consumer)
            throws ProtocolException {
        int tables = 0;
        for (; data.hasRemaining(); tables++) {
            Location location = tables < locations.size() ? locations.get(tables) : null;
            decodeTable(takeTable(data, scope), worker, location, consumer);
        }
        if (!locations.isEmpty() && locations.size() != tables) {
            throw new ProtocolException("a listing has " + locations.size() + " locations for " + tables + " tables");
        }
    }

    /** Returns the next table, positioned after its checksum. */
    private static ByteBuffer takeTable(ByteBuffer data, Scope scope) throws ProtocolException {
        Bytes.require(data, HEADER_BYTES, "a table's header");
        int batches = count(data, BATCH_COUNT_OFFSET, Limits.RUN_BATCHES, "batches");
        int chunks = count(data, CHUNK_COUNT_OFFSET, Limits.RUN_CHUNKS, "chunks");
        int tableBytes = HEADER_BYTES + batches * ENTRY_BYTES + chunks * Chunk.ENTRY_BYTES;
        Bytes.require(data, tableBytes, "a table");
        ByteBuffer table = Bytes.slice(data, data.position(), tableBytes);
        data.position(data.position() + tableBytes);
        if (table.getInt() != scope.tableChecksum(table)) {
            throw new ProtocolException("a table's checksum does not match");
        }
        return table;
    }

    private static int count(ByteBuffer data, int offset, int limit, String what) throws ProtocolException {
        int count = data.getInt(data.position() + offset);
        if (count < 0 || count > limit) {
            throw new ProtocolException("a table claims " + Integer.toUnsignedString(count) + " " + what);
        }
        return count;
    }

    private static void decodeTable(ByteBuffer table, int worker, Location location, Consumer<Batch> consumer)
            throws ProtocolException {
        int partition = table.getInt();
        Run run = new Run(worker, table.getLong(), table.getInt(), partition, table.getInt());
        run.location = location;
        decodeChunks(table, table.getInt(), run);
        long offset = table.capacity();
        for (int index = 0; index < run.batches(); index++) {
            long attempt = table.getLong();
            int map = table.getInt();
            Description description = Description.readFrom(table);
            if (run.isSorted() && !description.isKeyed()) {
                throw new ProtocolException("a sorted run has a batch with no keys");
            }
            consumer.accept(new Batch(run, index, offset, attempt, map, description, table.getInt()));
            offset += description.storedBytes();
        }
    }

    /** They end the table, but are read first, so that a run is whole before anyone sees one of its batches. */
    private static void decodeChunks(ByteBuffer table, int chunks, Run run) throws ProtocolException {
        int entryBytes = chunks * Chunk.ENTRY_BYTES;
        ByteBuffer entries = Bytes.slice(table, table.capacity() - entryBytes, entryBytes);
        long offset = table.capacity();
        while (entries.hasRemaining()) {
            Chunk chunk = new Chunk(run, offset, entries);
            run.add(chunk);
            offset += chunk.storedBytes();
        }
    }
}
