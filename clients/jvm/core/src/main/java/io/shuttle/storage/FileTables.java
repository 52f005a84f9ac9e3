package io.shuttle.storage;

import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Footer;
import io.shuttle.protocol.Location;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Ranges;
import io.shuttle.protocol.Run;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Tables;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Finds the tables of some partitions and maps in one spill file, by a binary search of its directory. */
final class FileTables {
    // One read of this size at the file's end usually brings the whole footer.
    private static final int WINDOW_BYTES = 64 << 10;

    private final OpenFile file;
    private final FileName name;
    private final long fileBytes;
    private final Scope scope;
    private final Window footerWindow = new Window();
    private final Window tableWindow = new Window();
    private Footer footer;

    FileTables(OpenFile file, FileName name, long fileBytes, Scope scope) {
        this.file = file;
        this.name = name;
        this.fileBytes = fileBytes;
        this.scope = scope;
    }

    /** All the batches of the runs that the ranges touch. It gives none if anything that it reads is damaged. */
    List<Batch> list(Ranges ranges) throws IOException {
        if (fileBytes < Footer.TRAILER_BYTES) {
            throw new ProtocolException("a spill file is shorter than its trailer");
        }
        ByteBuffer trailer = footerWindow.read(fileBytes - Footer.TRAILER_BYTES, Footer.TRAILER_BYTES);
        footer = new Footer(trailer, fileBytes, scope, name.segment);
        List<Batch> batches = new ArrayList<>();
        for (int run = firstRunFrom(ranges.firstPartition); run < footer.runs(); run++) {
            Footer.Entry entry = entry(run);
            if (entry.partition >= ranges.endPartition) {
                break;
            }
            if (entry.firstMap < ranges.endMap && entry.lastMap >= ranges.firstMap) {
                batches.addAll(table(run, entry));
            }
        }
        return batches;
    }

    private int firstRunFrom(int partition) throws IOException {
        int low = 0;
        int high = footer.runs();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (entry(middle).partition < partition) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private Footer.Entry entry(int run) throws IOException {
        return footer.entry(run, footerWindow.read(footer.entryOffset(run), Footer.ENTRY_BYTES));
    }

    private List<Batch> table(int number, Footer.Entry entry) throws IOException {
        List<Batch> batches = new ArrayList<>();
        List<Location> location = List.of(new Location(name.directory, name.workerId, entry.offset));
        Tables.decode(tableWindow.read(entry.offset, entry.tableBytes), location, scope, Run.NO_WORKER, batches::add);
        for (Batch batch : batches) {
            Run run = batch.run();
            if (run.segment() != name.segment || run.number() != number || run.partition() != entry.partition) {
                throw new ProtocolException("a spill file's directory points at another run's table");
            }
        }
        return batches;
    }

    /** Keeps the bytes around the last read, since a call to the storage costs more than they do. */
    private final class Window {
        private ByteBuffer bytes = Bytes.allocate(0);
        private long start;

        ByteBuffer read(long position, int count) throws IOException {
            if (position < start || position + count > start + bytes.capacity()) {
                int size = (int) Math.min(fileBytes, Math.max(count, WINDOW_BYTES));
                start = Math.min(position, fileBytes - size);
                bytes = file.read(start, size);
            }
            return Bytes.slice(bytes, (int) (position - start), count);
        }
    }
}
