package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Piece;
import io.shuttle.protocol.Run;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;
import java.util.BitSet;
import java.util.List;

/** Finds the batches of a ledger's streams, at the workers and on shared storage. Close it after its fetchers. */
public final class Locator implements AutoCloseable {
    final Sources sources;
    final Ledger ledger;

    private final Shuffle shuffle;
    // Set to predict a retry, which need not run in this JVM, nor know which workers have just failed.
    private boolean asAnotherJvm;

    public Locator(Transport transport, Shuffle shuffle, Patience patience, Ledger ledger) {
        this.sources = new Sources(transport, shuffle, patience);
        this.ledger = ledger;
        this.shuffle = shuffle;
    }

    /** Completes the ledger, and returns its batches in the order in which to deliver them. A failure closes it. */
    public List<Batch> locate() throws IOException {
        try {
            search();
            requireComplete();
            return ledger.deliveryOrder();
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    List<Batch> locate(ReadListener listener) throws IOException {
        long start = System.nanoTime();
        try {
            return locate();
        } finally {
            listener.waited(System.nanoTime() - start);
        }
    }

    private void search() throws IOException {
        BitSet homes = new BitSet();
        for (Stream stream : ledger.streams()) {
            homes.set(shuffle.home(stream.partition));
        }
        Search search = new Search(sources, ledger.ranges(), ledger::offer, () -> ledger.firstIncomplete() == null);
        for (int home = homes.nextSetBit(0); home >= 0; home = homes.nextSetBit(home + 1)) {
            // With replicas, an earlier home may have had this one's batches too.
            if (ledger.firstIncomplete() == null) {
                break;
            }
            if (asAnotherJvm) {
                search.insistOn(home);
            } else {
                search.visit(home);
            }
        }
        search.lookEverywhere(homes.nextSetBit(0));
        search.awaitWorkers(sources.patience.workerNanos());
    }

    private void requireComplete() throws DataLostException {
        Stream incomplete = ledger.firstIncomplete();
        if (incomplete != null) {
            String errors = sources.links.lastErrors() + sources.files.lastError();
            throw new DataLostException(
                    shuffle,
                    incomplete.partition,
                    incomplete.attempt,
                    "no worker in reach has all of its batches." + errors);
        }
    }

    /**
     * The error for a piece that no other copy can stand in for. Keyed records may still be in another run, sorted
     * differently. A read cannot switch to that halfway, but the data is not lost if a new read would find it.
     */
    IOException failure(Piece piece, String reason) throws IOException {
        Batch accepted =
                piece instanceof Batch ? ledger.acceptedCopyOf((Batch) piece) : ledger.firstAcceptedIn(piece.run());
        if (newReadAvoids(accepted.run(), piece.run())) {
            return new ShuttleException("The read of " + shuffle + " must start again, from other copies: " + reason);
        }
        return new DataLostException(shuffle, accepted.partition(), accepted.attempt(), reason);
    }

    private boolean newReadAvoids(Run firstTried, Run lastTried) throws IOException {
        Ledger fresh = ledger.blankCopy();
        try (Locator locator = new Locator(sources.transport, shuffle, sources.patience, fresh)) {
            locator.asAnotherJvm = true;
            locator.locate();
        } catch (DataLostException e) {
            return false;
        }
        return fresh.firstAcceptedIn(firstTried) == null && fresh.firstAcceptedIn(lastTried) == null;
    }

    /** Closes the files that it and its fetchers have opened. */
    @Override
    public void close() {
        sources.files.close();
    }
}
