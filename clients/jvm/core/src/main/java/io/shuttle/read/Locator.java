package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Piece;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Requests;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Status;
import io.shuttle.protocol.Tables;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Link;
import io.shuttle.transport.Links;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;

/** Finds the batches of a ledger's streams, by listing at the workers. It holds no connection between calls. */
public final class Locator {
    private final Transport transport;
    private final Shuffle shuffle;
    private final Scope scope;
    private final Patience patience;
    private final Ledger ledger;
    private final Links links;

    public Locator(Transport transport, Shuffle shuffle, Patience patience, Ledger ledger) {
        this.transport = transport;
        this.shuffle = shuffle;
        this.scope = shuffle.scope();
        this.patience = patience;
        this.ledger = ledger;
        this.links = new Links(transport, shuffle, Link.Purpose.READ, patience);
    }

    /** Completes the ledger, and returns its batches in the order in which to deliver them. */
    public List<Batch> locate() throws IOException {
        List<Integer> unlisted = listWhereInReach();
        long start = System.nanoTime();
        for (int round = 0; !unlisted.isEmpty() && !isComplete(); round++) {
            if (round > 0) {
                patience.pause(round);
            }
            boolean lastRound = System.nanoTime() - start >= patience.workerNanos();
            List<Integer> stillUnlisted = new ArrayList<>();
            for (int worker : unlisted) {
                if (!isComplete()
                        && !tryList(worker, ledger::offer)
                        && !lastRound
                        && !links.to(worker).isGone()) {
                    stillUnlisted.add(worker);
                }
            }
            unlisted = stillUnlisted;
        }
        Stream incomplete = ledger.firstIncomplete();
        if (incomplete != null) {
            throw new DataLostException(
                    shuffle,
                    incomplete.partition,
                    incomplete.attempt,
                    "no worker in reach has all of its batches." + links.lastErrors());
        }
        return ledger.deliveryOrder();
    }

    List<Batch> locate(ReadListener listener) throws IOException {
        long start = System.nanoTime();
        try {
            return locate();
        } finally {
            listener.waited(System.nanoTime() - start);
        }
    }

    /**
     * The error for a piece that no other copy can stand in for. Keyed records may still be in another run, sorted
     * differently. A read cannot switch to that halfway, but the data is not lost if a new read would find it.
     */
    IOException failure(Piece piece, String reason) throws IOException {
        Batch batch = piece instanceof Batch ? (Batch) piece : ledger.firstAcceptedIn(piece.run());
        if (batch.description().isKeyed() && newReadAvoids(piece)) {
            return new ShuttleException("The read of " + shuffle + " must start again, from other copies: " + reason);
        }
        return new DataLostException(shuffle, batch.partition(), batch.attempt(), reason);
    }

    private boolean newReadAvoids(Piece piece) throws IOException {
        Ledger fresh = ledger.blankCopy();
        try {
            new Locator(transport, shuffle, patience, fresh).locate();
        } catch (DataLostException e) {
            return false;
        }
        return fresh.firstAcceptedIn(piece.run()) == null;
    }

    /** Lists at the homes, and then at others while something is missing. Returns the workers that are out of reach. */
    private List<Integer> listWhereInReach() throws IOException {
        BitSet homes = new BitSet();
        for (Stream stream : ledger.streams()) {
            homes.set(shuffle.home(stream.partition));
        }
        List<Integer> unlisted = new ArrayList<>();
        for (int home = homes.nextSetBit(0); home >= 0; home = homes.nextSetBit(home + 1)) {
            listOrPutOff(home, unlisted);
        }
        // Writers fail over to the next in the list, so the search starts after a home.
        for (int step = 1; step < shuffle.workerCount() && !isComplete(); step++) {
            int worker = (homes.nextSetBit(0) + step) % shuffle.workerCount();
            if (!homes.get(worker)) {
                listOrPutOff(worker, unlisted);
            }
        }
        return unlisted;
    }

    private void listOrPutOff(int worker, List<Integer> unlisted) throws IOException {
        if (links.to(worker).shouldAvoid() || !tryList(worker, ledger::offer)) {
            unlisted.add(worker);
        }
    }

    private boolean isComplete() {
        return ledger.firstIncomplete() == null;
    }

    /** Passes on what one worker has in the ledger's ranges, some of it perhaps twice. Returns false on failure. */
    boolean tryList(int worker, Consumer<Batch> consumer) throws IOException {
        try {
            return links.to(worker).exchange(connection -> list(connection, worker, consumer));
        } catch (WorkerException e) {
            // The link has kept the error, for the message if the data turns out to be lost.
            return false;
        }
    }

    private boolean list(Connection connection, int worker, Consumer<Batch> consumer) throws IOException {
        long cursor = 0;
        do {
            Reply reply = requestPage(connection, cursor);
            if (reply.status() == Status.MISSING) {
                links.to(worker).noteError(reply.refusal());
                return true;
            }
            if (reply.status() != Status.OK) {
                throw new WorkerException(reply.refusal());
            }
            ByteBuffer tables = Bytes.allocate(reply.dataBytes());
            connection.receiveData(tables);
            try {
                Tables.decode(tables, scope, worker, consumer);
            } catch (ProtocolException e) {
                throw new WorkerException(e);
            }
            cursor = reply.cursor();
        } while (cursor != 0);
        return true;
    }

    /** A busy worker has lost nothing, so running out of time here is an ordinary failure. */
    private Reply requestPage(Connection connection, long cursor) throws IOException {
        long start = System.nanoTime();
        while (true) {
            patience.checkCancelled();
            connection.send(
                    Kind.LIST,
                    Requests.list(
                            shuffle.number(),
                            ledger.firstPartition,
                            ledger.endPartition,
                            ledger.firstMap,
                            ledger.endMap,
                            cursor));
            Reply reply = connection.receive();
            if (reply.status() != Status.BUSY) {
                return reply;
            }
            if (System.nanoTime() - start > patience.timeoutNanos()) {
                throw new ShuttleException(
                        "A Shuttle worker could not list " + shuffle + " for " + patience + ": " + reply.refusal());
            }
        }
    }
}
