package io.shuttle.read;

import io.shuttle.protocol.KeyedRecord;
import java.io.IOException;

/** Keyed records, one after another. */
public interface Cursor {
    /** Returns null after the last record. A record and its bytes are good until the next call. */
    KeyedRecord next() throws IOException;
}
