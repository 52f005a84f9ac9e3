package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Decodes the data of a List reply. */
public final class Tables {
    private static final int HEADER_BYTES = 28;
    private static final int BATCH_COUNT_OFFSET = 20;
    private static final int ENTRY_BYTES = 40;

    private Tables() {}

    /** Passes on every batch in the order listed, each only once its table's checksum has passed. */
    public static void decode(ByteBuffer data, Scope scope, int worker, Consumer<Batch> consumer)
            throws ProtocolException {
        while (data.hasRemaining()) {
            decodeTable(takeTable(data, scope), worker, consumer);
        }
    }

    /** Returns the next table, positioned after its checksum. */
    private static ByteBuffer takeTable(ByteBuffer data, Scope scope) throws ProtocolException {
        Bytes.require(data, HEADER_BYTES, "a table's header");
        int batches = data.getInt(data.position() + BATCH_COUNT_OFFSET);
        if (batches < 0 || batches > Limits.RUN_BATCHES) {
            throw new ProtocolException("a table claims " + Integer.toUnsignedString(batches) + " batches");
        }
        int tableBytes = HEADER_BYTES + batches * ENTRY_BYTES;
        Bytes.require(data, tableBytes, "a table");
        ByteBuffer table = Bytes.slice(data, data.position(), tableBytes);
        data.position(data.position() + tableBytes);
        if (table.getInt() != scope.tableChecksum(table)) {
            throw new ProtocolException("a table's checksum does not match");
        }
        return table;
    }

    private static void decodeTable(ByteBuffer table, int worker, Consumer<Batch> consumer) throws ProtocolException {
        int partition = table.getInt();
        Run run = new Run(worker, table.getLong(), table.getInt(), partition);
        int batches = table.getInt();
        if (table.getInt() != 0) {
            throw new ProtocolException("a table's reserved field is not zero");
        }
        long offset = table.capacity();
        for (int i = 0; i < batches; i++) {
            long attempt = table.getLong();
            int map = table.getInt();
            Description description = Description.readFrom(table);
            consumer.accept(new Batch(run, offset, attempt, map, description, table.getInt()));
            offset += description.storedBytes();
        }
    }
}
