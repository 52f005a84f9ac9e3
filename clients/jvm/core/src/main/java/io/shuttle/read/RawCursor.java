package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Description;
import io.shuttle.protocol.KeyedRecord;
import io.shuttle.protocol.ProtocolException;
import java.io.IOException;

/** The keyed records of raw batches, as they were written. It checks each batch whole, before its first record. */
final class RawCursor implements Cursor {
    private final Shuffle shuffle;
    private final RecordReader groups;
    private final KeyedRecord record = new KeyedRecord();

    private int offset;

    RawCursor(Shuffle shuffle, RecordReader groups) {
        this.shuffle = shuffle;
        this.groups = groups;
    }

    @Override
    public KeyedRecord next() throws IOException {
        if (offset == groups.length()) {
            if (!groups.hasNext()) {
                return null;
            }
            nextGroup();
        }
        offset = record.parse(groups.bytes(), offset, groups.length());
        return record;
    }

    private void nextGroup() throws IOException {
        int records = groups.next();
        offset = 0;
        Batch batch = groups.lastBatch();
        try {
            check(records, batch.description());
        } catch (ProtocolException e) {
            // The checksum passed, so the writer made these bytes and every copy is as bad.
            throw new DataLostException(shuffle, batch.partition(), batch.attempt(), e.getMessage());
        }
    }

    private void check(int records, Description description) throws ProtocolException {
        int digest = KeyedRecord.digest(groups.bytes(), groups.length(), records);
        if (description.isKeyed() && digest != description.digest()) {
            throw new ProtocolException("the records of a keyed batch do not match their digest");
        }
    }
}
