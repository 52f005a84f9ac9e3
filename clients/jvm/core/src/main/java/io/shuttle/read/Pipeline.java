package io.shuttle.read;

import io.shuttle.protocol.Fetch;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Piece;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Run;
import io.shuttle.protocol.Status;
import io.shuttle.storage.Call;
import io.shuttle.storage.SharedFiles;
import io.shuttle.storage.Span;
import io.shuttle.transport.BufferPool;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Links;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * Keeps requests for a plan's next pieces on their way. A worker's replies wait in the socket's buffer, so they take no
 * thread and no memory here. A read of a file takes an array. It retries nothing: after a failure, the caller restarts
 * it.
 */
final class Pipeline implements AutoCloseable {
    private static final int FETCH_BYTES = Limits.BATCH_RAW_BYTES;
    private static final int MAX_FETCHES_AHEAD = 4;

    private final long shuffle;
    private final BufferPool buffers;
    private final SharedFiles files;
    private final Plan plan;
    private final Routes routes;
    private final Links links;
    private final ArrayDeque<Request> requests = new ArrayDeque<>();
    private ByteBuffer fetchBuffer;
    private ByteBuffer payloads;
    private int nextToRequest;
    private int oneByOneUntil;
    private int receivedEnd;
    private int lastWorker;
    private boolean receivedDirectly;

    Pipeline(Sources sources, Plan plan, Routes routes, Links links) {
        this.shuffle = sources.shuffle.number();
        this.buffers = sources.transport.buffers();
        this.files = sources.files;
        this.plan = plan;
        this.routes = routes;
        this.links = links;
    }

    /** Receives the next pieces' {@link #payloads}. Returns null, or the reply that refuses them. */
    Reply receive() throws IOException {
        requestAhead();
        Request request = requests.element();
        lastWorker = request.worker;
        receivedDirectly = request.read != null;
        if (receivedDirectly) {
            payloads = request.read.await();
        } else {
            Reply refusal = receiveFetch(request);
            if (refusal != null) {
                return refusal;
            }
        }
        requests.remove();
        receivedEnd = request.end;
        if (!receivedDirectly) {
            releaseIfUnused(request.worker);
        }
        return null;
    }

    private Reply receiveFetch(Request request) throws IOException {
        if (fetchBuffer == null) {
            fetchBuffer = buffers.take();
        }
        payloads = fetchBuffer.clear().limit(request.dataBytes);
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
        return null;
    }

    /** Those last received, one after another from index 0. */
    ByteBuffer payloads() {
        return payloads;
    }

    /** Whether they came from a file, and not from a worker. */
    boolean receivedDirectly() {
        return receivedDirectly;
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
        requests.stream().filter(request -> request.read != null).forEach(request -> request.read.abandon());
        requests.clear();
        nextToRequest = index;
        receivedEnd = index;
    }

    /** Begins as many requests as may be on their way. */
    void requestAhead() throws IOException {
        while (requests.size() < MAX_FETCHES_AHEAD && nextToRequest < plan.size()) {
            if (isNextDirect()) {
                requestFromFile();
            } else {
                requestFromWorker();
            }
        }
    }

    private void requestFromFile() {
        Span span = new Span(plan.get(nextToRequest++));
        while (nextToRequest < plan.size() && isNextDirect() && span.tryAdd(plan.get(nextToRequest))) {
            nextToRequest++;
        }
        requests.add(new Request(Run.NO_WORKER, nextToRequest, 0, files.read(span)));
    }

    private void requestFromWorker() throws IOException {
        lastWorker = plan.get(nextToRequest).run().worker();
        Fetch fetch = new Fetch();
        do {
            Piece piece = plan.get(nextToRequest++);
            fetch.add(piece.run(), piece.offset(), piece.storedBytes());
        } while (nextToRequest > oneByOneUntil && nextToRequest < plan.size() && nextFits(fetch));
        requests.add(new Request(lastWorker, nextToRequest, fetch.dataBytes(), null));
        if (fetch.dataBytes() > 0) {
            links.to(lastWorker).connection().send(Kind.FETCH, fetch.meta(shuffle));
        }
    }

    private boolean isNextDirect() {
        return routes.isDirect(plan.get(nextToRequest).run());
    }

    private boolean nextFits(Fetch fetch) {
        Piece piece = plan.get(nextToRequest);
        return piece.run().worker() == lastWorker
                && !fetch.isFull()
                && fetch.dataBytes() + piece.storedBytes() <= FETCH_BYTES
                && !isNextDirect();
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

    @Override
    public void close() {
        restartAt(receivedEnd);
        payloads = null;
        if (fetchBuffer != null) {
            buffers.give(fetchBuffer);
            fetchBuffer = null;
        }
    }

    /** A fetch of so many bytes from a worker, or else a read of a file. */
    private static final class Request {
        final int worker;
        final int end;
        final int dataBytes;
        final Call<ByteBuffer> read;

        Request(int worker, int end, int dataBytes, Call<ByteBuffer> read) {
            this.worker = worker;
            this.end = end;
            this.dataBytes = dataBytes;
            this.read = read;
        }
    }
}
