package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Batch;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.util.List;
import java.util.function.UnaryOperator;

/** Reads the expected streams batch by batch, in an order of the engine's choice. It belongs to one thread at a time. */
public final class BatchReader implements AutoCloseable {
    private final Locator locator;
    private final List<Batch> batches;
    private final Fetcher fetcher;
    private int next;

    /**
     * Proves that all the ledger's streams are there, before any batch is read.
     *
     * @param order takes the batches in the order that reads best, and returns those to deliver
     * @throws DataLostException if a stream is incomplete
     */
    public BatchReader(
            Transport transport, Shuffle shuffle, Patience patience, Ledger ledger, UnaryOperator<List<Batch>> order)
            throws IOException {
        this.locator = new Locator(transport, shuffle, patience, ledger);
        this.batches = order.apply(locator.locate());
        this.fetcher = new Fetcher(locator, ReadListener.NONE);
        fetcher.add(batches);
    }

    /** The batch that {@link #read} will read, or null if all have been. It does no I/O. */
    public Batch peek() {
        return next < batches.size() ? batches.get(next) : null;
    }

    /** Writes the next batch's raw bytes at the start of the array. */
    public void read(byte[] target) throws IOException {
        fetcher.decodeNext(batches.get(next), target, 0);
        next++;
    }

    @Override
    public void close() {
        fetcher.close();
        locator.close();
    }
}
