package io.shuttle.live;

import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Status;
import io.shuttle.protocol.Tail;
import io.shuttle.protocol.Token;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Threads;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The thread that tails a reader's streams at one worker. One Tail is always waiting there. When a stream has something
 * to tell, a second one takes it there, and makes the worker answer the first.
 */
final class Follower {
    private static final int BUFFER_BYTES = 128 << 10;

    private final WorkerAddress worker;
    private final Token token;
    private final Patience patience;
    private final Thread thread = Threads.daemon("shuttle-live-reader", this::run);

    // These belong to the thread.
    private ByteBuffer buffer = ByteBuffer.allocate(0);
    private int unanswered;

    // Guarded by this. A stream's handle is its index.
    private final List<LiveStream> streams = new ArrayList<>();
    private final Set<LiveStream> untold = new LinkedHashSet<>();
    private Connection opened;
    private IOException failure;
    private boolean closed;

    private Follower(WorkerAddress worker, Token token, Patience patience) {
        this.worker = worker;
        this.token = token;
        this.patience = patience;
    }

    static Follower start(LiveOutput output, Patience patience) {
        Follower follower = new Follower(output.worker, output.token, patience);
        follower.thread.start();
        return follower;
    }

    synchronized LiveStream follow(LiveOutput output, int partition, int windowBytes, Runnable listener) {
        LiveStream stream = new LiveStream(this, streams.size(), output, partition, windowBytes, listener);
        streams.add(stream);
        tell(stream);
        if (failure != null) {
            // The thread that would have said so is gone, and the caller may hold locks.
            Threads.daemon(thread.getName(), listener).start();
        }
        return stream;
    }

    synchronized void tell(LiveStream stream) {
        if (untold.add(stream) && untold.size() == 1 && opened != null) {
            opened.wake();
        }
    }

    synchronized void checkHealth() throws IOException {
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
    }

    synchronized void close() {
        closed = true;
        thread.interrupt();
    }

    private void run() {
        try (Connection connection = Connection.openOwn(worker, token, patience)) {
            setOpened(connection);
            try {
                tail(connection);
            } finally {
                setOpened(null);
            }
        } catch (IOException | RuntimeException | Error e) {
            fail(LiveOutput.failure(worker, e)).forEach(stream -> stream.listener.run());
        }
    }

    private synchronized void setOpened(Connection connection) {
        opened = connection;
    }

    private void tail(Connection connection) throws IOException {
        while (true) {
            patience.checkCancelled();
            if (mustAsk()) {
                connection.send(Kind.TAIL, takeOrders());
                unanswered++;
            } else if (connection.awaitReply(this::mustAsk)) {
                receive(connection);
                unanswered--;
            }
        }
    }

    private synchronized boolean mustAsk() {
        return unanswered == 0 || (unanswered == 1 && !untold.isEmpty());
    }

    private synchronized ByteBuffer takeOrders() {
        ByteBuffer meta = Bytes.allocate(Math.min(untold.size(), Tail.MAX_ORDERS) * Tail.ORDER_BYTES);
        for (Iterator<LiveStream> next = untold.iterator(); meta.hasRemaining(); next.remove()) {
            next.next().putOrder(meta);
        }
        return meta.flip();
    }

    private void receive(Connection connection) throws IOException {
        Reply reply = connection.receive();
        if (reply.status() != Status.OK) {
            throw new WorkerException(reply.refusal());
        }
        List<Tail.Entry> entries = reply.tailEntries();
        int first = 0;
        int bytes = 0;
        for (int next = 0; next < entries.size(); next++) {
            int storedBytes = entries.get(next).description.storedBytes();
            if (bytes + storedBytes > BUFFER_BYTES) {
                receivePayloads(connection, entries.subList(first, next), bytes);
                first = next;
                bytes = 0;
            }
            bytes += storedBytes;
        }
        receivePayloads(connection, entries.subList(first, entries.size()), bytes);
    }

    /** The direct buffer saves a copy. Only a single payload can be too large for it. */
    private void receivePayloads(Connection connection, List<Tail.Entry> entries, int bytes) throws IOException {
        if (buffer.capacity() < bytes && bytes <= BUFFER_BYTES) {
            buffer = ByteBuffer.allocateDirect(Integer.highestOneBit(bytes - 1 | 1) << 1);
        }
        ByteBuffer data = bytes <= BUFFER_BYTES ? buffer.clear().limit(bytes) : ByteBuffer.allocate(bytes);
        connection.receiveData(data);
        int offset = 0;
        for (Tail.Entry entry : entries) {
            LiveStream stream = stream(entry.handle);
            if (stream.accept(entry, Bytes.slice(data, offset, entry.description.storedBytes()))) {
                stream.listener.run();
            }
            offset += entry.description.storedBytes();
        }
    }

    private synchronized LiveStream stream(int handle) throws ProtocolException {
        if (handle < 0 || handle >= streams.size()) {
            throw new ProtocolException("a reply to Tail names a stream that is not followed");
        }
        return streams.get(handle);
    }

    /** Returns the streams that must hear of it. */
    private synchronized List<LiveStream> fail(IOException cause) {
        failure = cause;
        return closed ? List.of() : List.copyOf(streams);
    }
}
