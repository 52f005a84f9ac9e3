package io.shuttle.read;

import io.shuttle.protocol.Fetch;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Piece;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Status;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Links;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * Keeps fetches for a plan's next pieces on the wire. Their replies wait in the sockets' buffers, so prefetching
 * takes no thread and no memory here. It retries nothing: after a failure, the caller restarts it.
 */
final class Pipeline {
    private static final int FETCH_BYTES = Limits.BATCH_RAW_BYTES;
    private static final int MAX_FETCHES_AHEAD = 4;

    private final long shuffle;
    private final Plan plan;
    private final Links links;
    private final ArrayDeque<Request> requests = new ArrayDeque<>();

    private int nextToRequest;
    private int oneByOneUntil;
    private int receivedEnd;
    private int lastWorker;

    Pipeline(long shuffle, Plan plan, Links links) {
        this.shuffle = shuffle;
        this.plan = plan;
        this.links = links;
    }

    /** Receives the next pieces' payloads into the buffer. Returns null, or the reply that refuses them. */
    Reply receive(ByteBuffer payloads) throws IOException {
        requestAhead();
        Request request = requests.element();
        lastWorker = request.worker;
        payloads.clear().limit(request.dataBytes);
        if (request.dataBytes > 0) {
            Connection connection = links.to(request.worker).connection();
            Reply reply = connection.receive();
            if (reply.status() != Status.OK) {
                return reply;
            }
            if (reply.dataBytes() != request.dataBytes) {
                throw new WorkerException(
                        "a fetch of " + request.dataBytes + " bytes was answered with " + reply.dataBytes());
            }
            connection.receiveData(payloads);
        }
        requests.remove();
        receivedEnd = request.end;
        releaseIfUnused(request.worker);
        return null;
    }

    /** The index in the plan after the last piece received. */
    int receivedEnd() {
        return receivedEnd;
    }

    /** The worker to blame if {@link #receive} failed. */
    int lastWorker() {
        return lastWorker;
    }

    /**
     * After a refusal, has the refused pieces fetched one by one, to find which of them it was about.
     *
     * @return false if there was only one
     */
    boolean splitRefusedFetch() {
        oneByOneUntil = Math.max(oneByOneUntil, requests.element().end);
        return requests.element().end - receivedEnd > 1;
    }

    /** Forgets what is on the wire, and goes on from this index in the plan. */
    void restartAt(int index) {
        links.releaseAll();
        requests.clear();
        nextToRequest = index;
        receivedEnd = index;
    }

    /** Sends as many fetches as may be on the wire. */
    void requestAhead() throws IOException {
        while (requests.size() < MAX_FETCHES_AHEAD && nextToRequest < plan.size()) {
            lastWorker = plan.get(nextToRequest).run().worker();
            Fetch fetch = new Fetch();
            do {
                Piece piece = plan.get(nextToRequest++);
                fetch.add(piece.run(), piece.offset(), piece.storedBytes());
            } while (nextToRequest > oneByOneUntil && nextToRequest < plan.size() && nextFits(fetch));
            requests.add(new Request(lastWorker, nextToRequest, fetch.dataBytes()));
            if (fetch.dataBytes() > 0) {
                links.to(lastWorker).connection().send(Kind.FETCH, fetch.meta(shuffle));
            }
        }
    }

    private boolean nextFits(Fetch fetch) {
        Piece piece = plan.get(nextToRequest);
        return piece.run().worker() == lastWorker
                && !fetch.isFull()
                && fetch.dataBytes() + piece.storedBytes() <= FETCH_BYTES;
    }

    /** A read of many workers then holds only the connections that it is waiting on. */
    private void releaseIfUnused(int worker) {
        for (Request request : requests) {
            if (request.worker == worker) {
                return;
            }
        }
        links.to(worker).release();
    }

    private static final class Request {
        final int worker;
        final int end;
        final int dataBytes;

        Request(int worker, int end, int dataBytes) {
            this.worker = worker;
            this.end = end;
            this.dataBytes = dataBytes;
        }
    }
}
