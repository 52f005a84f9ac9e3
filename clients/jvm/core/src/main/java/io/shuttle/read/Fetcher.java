package io.shuttle.read;

import io.shuttle.DataLostException;
import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Status;
import io.shuttle.transport.BufferPool;
import io.shuttle.transport.Link;
import io.shuttle.transport.Links;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Predicate;

/**
 * Delivers the payloads of a list of batches, in order, each once and only after its checksum has passed. What goes
 * wrong on the way is mended here: by asking again, by taking another copy, or by waiting for a worker to come back.
 */
public final class Fetcher implements AutoCloseable {
    private final Shuffle shuffle;
    private final Scope scope;
    private final Patience patience;
    private final ReadListener listener;
    private final BufferPool buffers;
    private final Links links;
    private final Plan plan;
    private final Pipeline pipeline;

    private ByteBuffer payloads;
    private int nextPayloadOffset;
    private int next;

    // The trouble since the last delivery.
    private int failures;
    private long firstFailureNanos;
    private Batch damagedOnce;

    /** The locator is for finding other copies of the batches, should the need arise. */
    public Fetcher(
            Transport transport,
            Shuffle shuffle,
            Patience patience,
            Locator locator,
            List<Batch> batches,
            ReadListener listener) {
        this.shuffle = shuffle;
        this.scope = shuffle.scope();
        this.patience = patience;
        this.listener = listener;
        this.buffers = transport.buffers();
        this.links = new Links(transport, shuffle, Link.Purpose.READ, patience);
        this.plan = new Plan(shuffle, locator, batches);
        this.pipeline = new Pipeline(shuffle.number(), plan, links);
    }

    /** The next batch's payload, between the buffer's position and limit. It is good until the next call. */
    public ByteBuffer next() throws IOException {
        while (true) {
            if (next == pipeline.receivedEnd()) {
                receive();
                continue;
            }
            Batch batch = plan.get(next);
            int end = nextPayloadOffset + batch.description().storedBytes();
            payloads.limit(end).position(nextPayloadOffset);
            if (scope.matches(batch, payloads)) {
                next++;
                nextPayloadOffset = end;
                failures = 0;
                listener.batchRead(payloads.remaining(), batch.description().isLast());
                return payloads;
            }
            handleDamage(batch);
        }
    }

    private void receive() throws IOException {
        patience.checkCancelled();
        if (payloads == null) {
            payloads = buffers.take();
        }
        nextPayloadOffset = 0;
        long start = System.nanoTime();
        try {
            Reply refusal = pipeline.receive(payloads);
            if (refusal != null) {
                handleRefusal(refusal);
            }
        } catch (WorkerException e) {
            handleFailure(pipeline.lastWorker(), e);
        } finally {
            listener.waited(System.nanoTime() - start);
        }
    }

    /** The first mismatch may be the network's doing. The second is the copy's. */
    private void handleDamage(Batch batch) throws IOException {
        pipeline.restartAt(next);
        if (batch.equals(damagedOnce)) {
            links.to(batch.run().worker()).noteError("a batch's checksum does not match");
            giveUpCopies(batch::equals);
        }
        damagedOnce = batch;
    }

    private void handleRefusal(Reply refusal) throws IOException {
        Batch batch = plan.get(next);
        links.to(batch.run().worker()).noteError(refusal.refusal());
        if (refusal.status() == Status.BUSY) {
            pipeline.restartAt(next);
            if (countFailure() > patience.timeoutNanos()) {
                throw new ShuttleException("No Shuttle worker served a fetch of " + shuffle + " for " + patience + "."
                        + links.lastErrors());
            }
        } else if (refusal.status().action() == Status.Action.COPY_LOST) {
            boolean split = pipeline.splitRefusedFetch();
            pipeline.restartAt(next);
            if (!split) {
                giveUpCopies(other -> other.run().equals(batch.run()));
            }
        } else {
            throw new WorkerException(refusal.refusal());
        }
    }

    private void handleFailure(int worker, WorkerException failure) throws IOException {
        Link link = links.to(worker);
        boolean stale = link.failed(failure);
        pipeline.restartAt(next);
        long failingNanos = countFailure();
        if (stale && failures == 1) {
            return;
        }
        boolean outOfTime = link.isGone() || failingNanos >= patience.workerNanos();
        // Listing at every other worker is costly, so it is done when the trouble starts and before giving up.
        if (failures <= 2 || outOfTime) {
            Batch stranded = plan.avoidWorker(next, worker);
            if (stranded != null && outOfTime) {
                throw lost(stranded);
            }
        }
        if (failingNanos > patience.timeoutNanos()) {
            // Several workers list the batch, and none of them serves it.
            throw lost(plan.get(next));
        }
        patience.pause(failures);
    }

    /** Returns the time since the first failure after the last delivery. */
    private long countFailure() {
        if (failures++ == 0) {
            firstFailureNanos = System.nanoTime();
        }
        return System.nanoTime() - firstFailureNanos;
    }

    private void giveUpCopies(Predicate<Batch> lost) throws IOException {
        Batch irreplaceable = plan.replaceLost(next, lost);
        if (irreplaceable != null) {
            throw lost(irreplaceable);
        }
    }

    private DataLostException lost(Batch batch) {
        String reason = "no worker in reach has a sound copy of batch "
                + batch.description().sequence() + ".";
        return new DataLostException(shuffle, batch.partition(), batch.attempt(), reason + links.lastErrors());
    }

    @Override
    public void close() {
        links.releaseAll();
        if (payloads != null) {
            buffers.give(payloads);
            payloads = null;
        }
    }
}
