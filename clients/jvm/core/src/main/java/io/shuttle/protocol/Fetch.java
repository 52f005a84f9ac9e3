package io.shuttle.protocol;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Builds a Fetch request. Bytes that follow one another in a run become one range. */
public final class Fetch {
    private static final int RANGE_BYTES = 24;

    private final List<Range> ranges = new ArrayList<>();
    private int dataBytes;

    public boolean isFull() {
        return ranges.size() == Limits.FETCH_RANGES;
    }

    /** The size of the reply's data. */
    public int dataBytes() {
        return dataBytes;
    }

    public void add(Run run, long offset, int bytes) {
        if (bytes == 0) {
            return;
        }
        dataBytes += bytes;
        Range last = ranges.isEmpty() ? null : ranges.get(ranges.size() - 1);
        if (last != null && last.run == run && last.offset + last.bytes == offset) {
            last.bytes += bytes;
        } else {
            ranges.add(new Range(run, offset, bytes));
        }
    }

    public ByteBuffer meta(long shuffle) {
        ByteBuffer meta = Bytes.allocate(8 + ranges.size() * RANGE_BYTES).putLong(shuffle);
        for (Range range : ranges) {
            meta.putLong(range.run.segment()).putInt(range.run.number());
            meta.putLong(range.offset).putInt(range.bytes);
        }
        return meta.flip();
    }

    private static final class Range {
        final Run run;
        final long offset;
        int bytes;

        Range(Run run, long offset, int bytes) {
            this.run = run;
            this.offset = offset;
            this.bytes = bytes;
        }
    }
}
