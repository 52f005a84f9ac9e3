package io.shuttle.read;

import io.shuttle.protocol.KeyedRecord;
import java.io.IOException;
import java.util.List;

/** The engine's sorter, for the records that a reader cannot merge as they come. It must bound its own memory. */
public interface RecordSorter {
    /** Copies the record. */
    void add(KeyedRecord record) throws IOException;

    /** All that was added, in a few cursors that are each in the order of their keys. It is called once. */
    List<Cursor> sorted() throws IOException;
}
