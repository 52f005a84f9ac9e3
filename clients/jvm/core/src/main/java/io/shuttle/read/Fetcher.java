package io.shuttle.read;

import io.shuttle.BatchCipher;
import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Payloads;
import io.shuttle.protocol.Piece;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Run;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Status;
import io.shuttle.storage.SharedFiles;
import io.shuttle.storage.StorageException;
import io.shuttle.transport.Link;
import io.shuttle.transport.Links;
import io.shuttle.transport.Patience;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Delivers the payloads of a list of pieces, in order, each once and only after its checksum has passed. What goes
 * wrong on the way is mended here: by asking again, by turning from a run's file to its worker or the other way, by
 * taking another copy, or by waiting for a worker to come back.
 */
public final class Fetcher implements AutoCloseable {
    // About five seconds of pauses.
    private static final int FAILURES_PER_SEARCH = 32;

    private final Shuffle shuffle;
    private final Scope scope;
    private final BatchCipher cipher;
    private final Patience patience;
    private final ReadListener listener;
    private final SharedFiles files;
    private final Links links;
    private final Locator locator;
    private final Routes routes;
    private final Plan plan;
    private final Pipeline pipeline;

    private int nextPayloadOffset;
    private int next;

    // Since the last delivery. In a rolling restart one worker fails after another, and each gets its own wait.
    private final Trouble allTrouble = new Trouble();
    private final Trouble workerTrouble = new Trouble();
    private int troubledWorker;
    private Piece damagedOnce;

    /** Reads what this locator has found, and has it find other copies should the need arise. */
    public Fetcher(Locator locator, ReadListener listener) {
        Sources sources = locator.sources;
        this.shuffle = sources.shuffle;
        this.scope = shuffle.scope();
        this.cipher = shuffle.newCipher();
        this.patience = sources.patience;
        this.listener = listener;
        this.files = sources.files;
        this.links = sources.newLinks();
        this.locator = locator;
        this.routes = new Routes(files, locator.ledger);
        this.plan = new Plan(locator, routes);
        this.pipeline = new Pipeline(sources, plan, routes, links);
    }

    /** Makes the list longer. */
    public void add(List<? extends Piece> pieces) {
        plan.add(pieces);
    }

    /** Asks for what was added without waiting for it. Trouble is left for {@link #next} to find again and mend. */
    public void prefetch() throws IOException {
        try {
            pipeline.requestAhead();
        } catch (WorkerException e) {
            links.to(pipeline.lastWorker()).failed(e);
            pipeline.restartAt(next);
        }
    }

    /** The next piece's payload, between the buffer's position and limit. It is good until the next call. */
    public ByteBuffer next() throws IOException {
        while (true) {
            if (next == pipeline.receivedEnd()) {
                receive();
                continue;
            }
            Piece piece = plan.get(next);
            int end = nextPayloadOffset + piece.storedBytes();
            ByteBuffer payloads = pipeline.payloads().limit(end).position(nextPayloadOffset);
            if (piece.matches(scope, payloads)) {
                next++;
                nextPayloadOffset = end;
                allTrouble.end();
                workerTrouble.end();
                listener.pieceRead(payloads.remaining(), endsStream(piece));
                decrypt(piece, payloads);
                return payloads;
            }
            handleDamage(piece);
        }
    }

    /** Writes the raw bytes of the next piece, which is this batch, at the target's offset. */
    void decodeNext(Batch batch, byte[] target, int offset) throws IOException {
        try {
            Payloads.decode(next(), batch.description().rawBytes(), target, offset);
        } catch (ProtocolException e) {
            // The checksum passed, so the writer made these bytes and every copy is as bad.
            throw new DataLostException(shuffle, batch.partition(), batch.attempt(), e.getMessage());
        }
    }

    private void decrypt(Piece piece, ByteBuffer payload) {
        if (cipher != null && piece instanceof Batch) {
            Batch batch = (Batch) piece;
            cipher.apply(
                    batch.attempt(), batch.partition(), batch.description().sequence(), payload, payload.remaining());
        }
    }

    private static boolean endsStream(Piece piece) {
        return piece instanceof Batch && ((Batch) piece).description().isLast();
    }

    private void receive() throws IOException {
        patience.checkCancelled();
        nextPayloadOffset = 0;
        long start = System.nanoTime();
        try {
            Reply refusal = pipeline.receive();
            if (refusal != null) {
                handleRefusal(refusal);
            }
        } catch (WorkerException e) {
            handleFailure(pipeline.lastWorker(), e);
        } catch (StorageException e) {
            pipeline.restartAt(next);
            files.failed(plan.get(next).run(), e);
            reroute();
        } finally {
            listener.waited(System.nanoTime() - start);
        }
    }

    /** A worker's first mismatch may be the network's doing. The second is the copy's. */
    private void handleDamage(Piece piece) throws IOException {
        pipeline.restartAt(next);
        if (pipeline.receivedDirectly()) {
            files.damaged(piece.run());
            reroute();
        } else if (piece.equals(damagedOnce)) {
            links.to(piece.run().worker()).noteError("a payload's checksum does not match");
            giveUpAtItsWorker(piece.run());
        } else {
            damagedOnce = piece;
        }
    }

    private void handleRefusal(Reply refusal) throws IOException {
        Piece piece = plan.get(next);
        links.to(piece.run().worker()).noteError(refusal.refusal());
        if (refusal.status() == Status.BUSY) {
            pipeline.restartAt(next);
            allTrouble.add();
            if (allTrouble.hasLasted(patience.timeoutNanos())) {
                throw new ShuttleException("No Shuttle worker served a fetch of " + shuffle + " for " + patience + "."
                        + links.lastErrors());
            }
        } else if (refusal.status().action() == Status.Action.COPY_LOST) {
            boolean split = pipeline.splitRefusedFetch();
            pipeline.restartAt(next);
            if (!split) {
                giveUpAtItsWorker(piece.run());
            }
        } else {
            throw new WorkerException(refusal.refusal());
        }
    }

    private void handleFailure(int worker, WorkerException failure) throws IOException {
        Link link = links.to(worker);
        boolean stale = link.failed(failure);
        pipeline.restartAt(next);
        int failures = countFailure(worker);
        if (allTrouble.hasLasted(patience.timeoutNanos())) {
            // Several workers list the piece, and none of them serves it.
            throw lost(plan.get(next));
        }
        if (stale && allTrouble.failures() == 1) {
            return;
        }
        routes.workerFailed(worker);
        boolean outOfTime = link.isGone() || workerTrouble.hasLasted(patience.workerNanos());
        // A search is costly, so it is made when the trouble starts, now and then, and before giving up.
        if (failures <= 2 || failures % FAILURES_PER_SEARCH == 0 || outOfTime) {
            Piece stranded = plan.reroute(next, worker);
            if (stranded != null && outOfTime) {
                throw lost(stranded);
            }
        }
        patience.pause(allTrouble.failures());
    }

    /** Returns how often this worker has failed in a row. */
    private int countFailure(int worker) {
        if (worker != troubledWorker) {
            troubledWorker = worker;
            workerTrouble.end();
        }
        allTrouble.add();
        workerTrouble.add();
        return workerTrouble.failures();
    }

    private void giveUpAtItsWorker(Run run) throws IOException {
        routes.lostAtItsWorker(run);
        reroute();
    }

    private void reroute() throws IOException {
        Piece irreplaceable = plan.reroute(next, Run.NO_WORKER);
        if (irreplaceable != null) {
            throw lost(irreplaceable);
        }
    }

    private IOException lost(Piece piece) throws IOException {
        String name = piece instanceof Batch
                ? "batch " + ((Batch) piece).description().sequence()
                : "a sorted run";
        return locator.failure(
                piece, "no worker in reach has a sound copy of " + name + "." + links.lastErrors() + files.lastError());
    }

    @Override
    public void close() {
        pipeline.close();
    }
}
