package io.shuttle.flink.batch;

import io.shuttle.ShuttleException;
import io.shuttle.flink.Buffers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.runtime.io.network.buffer.Buffer;

/**
 * The contents of a shared batch.
 *
 * <pre>
 * frame   | kind u8 | bytes u32, big-endian | an event, or a record, or a part of one |
 * </pre>
 */
final class Frames {
    static final int HEADER_BYTES = 5;

    private Frames() {}

    /** A buffer for each event, and one for each run of records. None of them refers to the frames' bytes. */
    static List<Buffer> decode(ByteBuffer frames) throws IOException {
        List<Buffer> buffers = new ArrayList<>();
        byte[] run = new byte[frames.remaining()];
        int runBytes = 0;
        while (frames.hasRemaining()) {
            byte kind = frames.get();
            int bytes = frames.remaining() < Integer.BYTES ? -1 : frames.getInt();
            if (bytes < 0 || bytes > frames.remaining()) {
                throw new ShuttleException("A producer has written a frame that does not fit its batch");
            }
            frames.get(run, runBytes, bytes);
            runBytes += bytes;
            boolean runGoesOn = kind == Buffers.RECORDS
                    && frames.hasRemaining()
                    && frames.get(frames.position()) == Buffers.RECORDS;
            if (!runGoesOn) {
                buffers.add(Buffers.of(kind, Arrays.copyOf(run, runBytes), runBytes));
                runBytes = 0;
            }
        }
        return buffers;
    }
}
