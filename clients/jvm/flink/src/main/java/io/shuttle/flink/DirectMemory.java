package io.shuttle.flink;

import io.shuttle.protocol.Push;
import io.shuttle.transport.Patience;
import io.shuttle.write.BatchWriter;
import java.io.InterruptedIOException;

/**
 * Keeps the buffers of pushes and fetches within the direct memory that Flink sets aside for the I/O of batch shuffles.
 *
 * <p>A reader holds its buffer for as long as its task pleases, so nobody may wait for one. A writer holds its buffers
 * only while it pushes, so writers take turns, and one of them always may.
 */
public final class DirectMemory {
    private final long limit;

    // Guarded by this.
    private int readers;
    private int writers;

    DirectMemory(long bytes) {
        this.limit = bytes / Push.BUFFER_BYTES;
    }

    public synchronized void beginPushing(Patience patience) throws InterruptedIOException {
        while (writers > 0 && readers + (writers + 1L) * BatchWriter.HOME_BY_HOME_BUFFERS > limit) {
            try {
                wait(Patience.CANCELLATION_CHECK_MILLIS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            patience.checkCancelled();
        }
        writers++;
    }

    public synchronized void endPushing() {
        writers--;
        notifyAll();
    }

    public synchronized void beginReading() {
        readers++;
    }

    public synchronized void endReading() {
        readers--;
        notifyAll();
    }
}
