package io.shuttle.storage;

import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Piece;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Pieces that lie one after another in one file, with small gaps at most, and so take one read. */
public final class Span {
    private static final int MAX_BYTES = 2 << 20;

    // The tables between runs, and the batches of other attempts. Reading this much costs less than another call.
    private static final int MAX_GAP_BYTES = 128 << 10;

    final FileName file;
    private final long start;
    private final List<Payload> payloads = new ArrayList<>();
    private long end;

    /** The piece's run must have a location. */
    public Span(Piece first) {
        this.file = FileName.of(first.run());
        this.start = position(first);
        add(first);
    }

    /** The piece's run must have a location. Returns false if the piece does not fit. */
    public boolean tryAdd(Piece piece) {
        long gap = position(piece) - end;
        boolean fits = gap >= 0 && gap <= MAX_GAP_BYTES && end + gap + piece.storedBytes() - start <= MAX_BYTES;
        if (!fits || !file.equals(FileName.of(piece.run()))) {
            return false;
        }
        add(piece);
        return true;
    }

    private void add(Piece piece) {
        end = position(piece) + piece.storedBytes();
        payloads.add(new Payload((int) (position(piece) - start), piece.storedBytes()));
    }

    private static long position(Piece piece) {
        return piece.run().location().offset() + piece.offset();
    }

    /** The payloads with nothing between them, as in the reply to a fetch. */
    ByteBuffer readFrom(OpenFile source) throws IOException {
        if (start == end) {
            return Bytes.allocate(0);
        }
        ByteBuffer bytes = source.read(start, (int) (end - start));
        int kept = 0;
        for (Payload payload : payloads) {
            if (payload.offset != kept) {
                System.arraycopy(bytes.array(), payload.offset, bytes.array(), kept, payload.bytes);
            }
            kept += payload.bytes;
        }
        return bytes.limit(kept);
    }

    private static final class Payload {
        final int offset;
        final int bytes;

        Payload(int offset, int bytes) {
            this.offset = offset;
            this.bytes = bytes;
        }
    }
}
