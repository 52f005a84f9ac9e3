package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Chunk;
import io.shuttle.protocol.KeyedRecord;
import io.shuttle.protocol.ProtocolException;
import java.io.IOException;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * The records of the batches that were accepted in one sorted run.
 *
 * <p>It holds the worker to the writers' word: keys in order, and each batch with its count of records and its digest.
 * The digests are checked before the last record is returned, so a caller that counts records need not ask past it.
 */
final class RunCursor implements Cursor {
    /** The chunk being read, and the one that has the key before it. */
    static final int CHUNKS_HELD = 2;

    private static final int NOT_ACCEPTED = -1;

    private final Shuffle shuffle;
    private final SortedRun run;
    private final ChunkSource source;
    private final KeyedRecord record = new KeyedRecord();
    private final KeyedRecord previous = new KeyedRecord();
    private final CRC32C checksum = new CRC32C();

    // By index in the table, what is still to come.
    private final int[] recordsDue;
    private final int[] digestsDue;
    private long recordsLeft;

    private int nextChunk;
    private byte[] bytes;
    private byte[] earlierBytes;
    private int offset;
    private int limit;
    private int leftInChunk;

    RunCursor(Shuffle shuffle, SortedRun run, ChunkSource source) {
        this.shuffle = shuffle;
        this.run = run;
        this.source = source;
        this.recordsDue = new int[run.run.batches()];
        this.digestsDue = new int[recordsDue.length];
        this.recordsLeft = run.records;
        Arrays.fill(recordsDue, NOT_ACCEPTED);
        for (Batch batch : run.batches) {
            recordsDue[batch.index()] = batch.description().records();
            digestsDue[batch.index()] = batch.description().digest();
        }
    }

    @Override
    public KeyedRecord next() throws IOException {
        if (recordsLeft == 0) {
            return null;
        }
        try {
            advance();
        } catch (ProtocolException e) {
            Batch batch = run.batches.get(0);
            String reason = "the sorted run " + run.run + " is wrong: " + e.getMessage();
            throw new DataLostException(shuffle, batch.partition(), batch.attempt(), reason);
        }
        return record;
    }

    private void advance() throws IOException {
        previous.pointTo(record);
        do {
            if (leftInChunk == 0) {
                takeChunk();
            }
        } while (!readInto(record));
        if (record.compareKeys(previous) < 0) {
            throw new ProtocolException("its keys are out of order");
        }
        if (--recordsLeft == 0) {
            finish();
        }
    }

    /** Reads the chunk's next record, and returns whether its batch was accepted. */
    private boolean readInto(KeyedRecord target) throws ProtocolException {
        int start = offset + Chunk.BATCH_INDEX_BYTES;
        int end = target.parse(bytes, start, limit);
        int batch = (bytes[offset] & 0xFF) | (bytes[offset + 1] & 0xFF) << Byte.SIZE;
        offset = end;
        if (--leftInChunk == 0 && end != limit) {
            throw new ProtocolException("a chunk has more records than it claims");
        }
        if (batch >= recordsDue.length || recordsDue[batch] == 0) {
            throw new ProtocolException("it has a record too many for batch " + batch + " of its table");
        }
        if (recordsDue[batch] == NOT_ACCEPTED) {
            return false;
        }
        recordsDue[batch]--;
        digestsDue[batch] -= KeyedRecord.checksum(checksum, bytes, start, end);
        return true;
    }

    private void takeChunk() throws IOException {
        if (nextChunk == run.chunks.size()) {
            throw new ProtocolException("it lacks " + recordsLeft + " records");
        }
        byte[] unused = bytes;
        if (previous.bytes() == bytes) {
            unused = earlierBytes;
            earlierBytes = bytes;
        }
        if (unused != null) {
            source.recycle(unused);
        }
        Chunk chunk = run.chunks.get(nextChunk++);
        bytes = source.take();
        offset = 0;
        limit = chunk.rawBytes();
        leftInChunk = chunk.records();
    }

    private void finish() throws ProtocolException {
        while (leftInChunk > 0) {
            readInto(previous);
        }
        for (Batch batch : run.batches) {
            if (digestsDue[batch.index()] != 0) {
                throw new ProtocolException("the records of batch " + batch.index() + " do not match their digest");
            }
        }
        source.drop();
    }
}
