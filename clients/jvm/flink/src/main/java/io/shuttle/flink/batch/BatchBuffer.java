package io.shuttle.flink.batch;

import io.shuttle.write.RecordWriter;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.runtime.io.network.buffer.BufferPool;

/**
 * Gathers one attempt's next batches in a fixed number of Flink's network buffers.
 *
 * <p>The buffers are cut into small blocks, and a batch is a chain of blocks, so any number of streams share the memory
 * with little waste. Blocks are handed out in order, and all are freed at once.
 */
final class BatchBuffer {
    static final int BATCH_BYTES = RecordWriter.BATCH_BYTES;

    private static final int MIN_BLOCK_BYTES = 128;
    private static final int MAX_BLOCK_BYTES = 4 << 10;

    // Each stream wastes half a block on average, so this keeps the waste to a sixteenth.
    private static final int BLOCKS_PER_STREAM = 8;

    private final BufferPool pool;
    private final MemorySegment[] segments;
    private final int blockBytes;
    private final int blocksPerSegment;
    private final int[] nextBlocks;
    private int usedBlocks;

    // By stream.
    private final Chain[] firsts;
    private final Chain[] lasts;

    private final int sharedStream;
    private int sharedBatches;

    /** A batch in the making. */
    static final class Chain {
        /** The stream's next batch, or null. */
        Chain next;

        /** How many shared batches had been begun before this one. */
        int position;

        boolean continued;
        int bytes;

        private int firstBlock;
        private int lastBlock;
        private MemorySegment segment;
        private int offset;
        private int room;
    }

    /** The stream after the subpartitions' is the shared one. The pool's buffers are reserved, and hold a batch. */
    BatchBuffer(BufferPool pool, int segmentBytes, int subpartitions) {
        this.pool = pool;
        this.segments = new MemorySegment[pool.getNumberOfRequiredMemorySegments()];
        long fairBytes = (long) segments.length * segmentBytes / BLOCKS_PER_STREAM / (subpartitions + 1);
        this.blockBytes = (int) Long.highestOneBit(Math.max(MIN_BLOCK_BYTES, Math.min(MAX_BLOCK_BYTES, fairBytes)));
        this.blocksPerSegment = segmentBytes / blockBytes;
        this.nextBlocks = new int[segments.length * blocksPerSegment];
        this.firsts = new Chain[subpartitions + 1];
        this.lasts = new Chain[subpartitions + 1];
        this.sharedStream = subpartitions;
    }

    /** The way of most records: into the block that the stream's last record went to. */
    boolean tryAddToBlock(int subpartition, ByteBuffer record) {
        Chain chain = lasts[subpartition];
        int bytes = record.remaining();
        if (chain == null || bytes > chain.room || chain.position != sharedBatches || chain.continued) {
            return false;
        }
        put(chain, record, bytes);
        return true;
    }

    /**
     * Moves at most a batch of bytes from the source to the end of a stream, all into one batch.
     *
     * @param continued whether they end inside a record, and so end their batch
     * @param newBatch whether they must begin one
     * @return false if there is no room, which there always is after {@link #clear}
     */
    boolean tryAdd(int stream, ByteBuffer source, int bytes, boolean continued, boolean newBatch) {
        if (usedBlocks + bytes / blockBytes + 1 > nextBlocks.length) {
            return false;
        }
        Chain chain = lasts[stream];
        boolean overtaken = chain != null && stream != sharedStream && chain.position != sharedBatches;
        if (chain == null || newBatch || overtaken || chain.continued || chain.bytes + bytes > BATCH_BYTES) {
            chain = begin(stream);
        }
        for (int left = bytes; left > 0; ) {
            if (chain.room == 0) {
                nextBlocks[chain.lastBlock] = usedBlocks;
                takeBlock(chain);
            }
            int count = Math.min(left, chain.room);
            put(chain, source, count);
            left -= count;
        }
        chain.continued = continued;
        return true;
    }

    private Chain begin(int stream) {
        Chain chain = new Chain();
        chain.position = sharedBatches;
        chain.firstBlock = usedBlocks;
        takeBlock(chain);
        if (stream == sharedStream) {
            sharedBatches = Math.incrementExact(sharedBatches);
        }
        if (lasts[stream] == null) {
            firsts[stream] = chain;
        } else {
            lasts[stream].next = chain;
        }
        lasts[stream] = chain;
        return chain;
    }

    private void takeBlock(Chain chain) {
        int block = usedBlocks++;
        int index = block / blocksPerSegment;
        if (segments[index] == null) {
            segments[index] = pool.requestMemorySegment();
        }
        chain.lastBlock = block;
        chain.segment = segments[index];
        chain.offset = block % blocksPerSegment * blockBytes;
        chain.room = blockBytes;
    }

    private static void put(Chain chain, ByteBuffer source, int bytes) {
        chain.segment.put(chain.offset, source, bytes);
        chain.offset += bytes;
        chain.room -= bytes;
        chain.bytes += bytes;
    }

    /** The stream's first batch, or null. */
    Chain first(int stream) {
        return firsts[stream];
    }

    void copy(Chain chain, byte[] target) {
        int block = chain.firstBlock;
        for (int done = 0; done < chain.bytes; done += blockBytes) {
            int count = Math.min(blockBytes, chain.bytes - done);
            segments[block / blocksPerSegment].get(block % blocksPerSegment * blockBytes, target, done, count);
            block = nextBlocks[block];
        }
    }

    /** Forgets the batches, and goes on counting the shared ones. */
    void clear() {
        Arrays.fill(firsts, null);
        Arrays.fill(lasts, null);
        usedBlocks = 0;
    }

    /** Gives the memory back to the pool. */
    void close() {
        clear();
        for (int index = 0; index < segments.length && segments[index] != null; index++) {
            pool.recycle(segments[index]);
            segments[index] = null;
        }
    }
}
