package io.shuttle.transport;

import io.shuttle.ShuttleException;
import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Header;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Requests;
import io.shuttle.protocol.Status;
import io.shuttle.protocol.Token;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;

/** Pipelined requests to one worker, whose replies come in order. After any exception it can only be closed. */
public final class Connection implements AutoCloseable {
    private static final ByteBuffer NO_DATA = ByteBuffer.allocate(0);

    private final WorkerAddress worker;
    private final TimedSocket socket = new TimedSocket();
    private final ByteBuffer headerBytes = Bytes.allocate(Header.BYTES);
    private final ArrayDeque<Kind> unanswered = new ArrayDeque<>();

    private int lastSentId;
    private int lastAnsweredId;
    private boolean dataUnread;
    private long windowBytes;
    private boolean proven;
    private long workerId;
    private String directory;

    private Connection(WorkerAddress worker) {
        this.worker = worker;
    }

    /** One that no pool ever has, for a user whose state at the worker ends with the connection. */
    public static Connection openOwn(WorkerAddress worker, Token token, Patience patience) throws IOException {
        return open(worker, token, patience, patience.workerNanos());
    }

    static Connection open(WorkerAddress worker, Token token, Patience patience, long silenceNanos) throws IOException {
        Connection connection = new Connection(worker);
        try {
            connection.socket.waitFor(patience, silenceNanos);
            connection.socket.connect(worker.resolve());
            byte[] authorities = token.authorities();
            if (authorities.length > 0) {
                connection.socket.startTls(worker, authorities);
            }
            connection.sayHello(token);
            return connection;
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    /** Sends a request with no data, and takes any refusal for a failure of the worker. */
    public Reply ask(Kind kind, ByteBuffer meta) throws IOException {
        send(kind, meta);
        Reply reply = receive();
        if (reply.status() != Status.OK) {
            throw new WorkerException(reply.refusal());
        }
        return reply;
    }

    private void sayHello(Token token) throws IOException {
        byte[] proof = token.hasPass()
                ? token.prove(ask(Kind.CHALLENGE, NO_DATA.duplicate()).challenge())
                : new byte[0];
        Reply reply = ask(Kind.HELLO, Requests.hello(token, proof));
        if (reply.version() != Requests.VERSION) {
            throw new ShuttleException("Shuttle worker " + worker + " chose protocol version " + reply.version()
                    + ", and this client speaks only " + Requests.VERSION);
        }
        workerId = reply.workerId();
        directory = reply.directory();
    }

    /** The same at all of one worker's addresses, and after it restarts. */
    public long workerId() {
        return workerId;
    }

    /** The secret URL of the application's directory on the worker's shared storage, or empty if it has none. */
    public String directory() {
        return directory;
    }

    public void send(Kind kind, ByteBuffer meta) throws IOException {
        send(kind, meta, NO_DATA.duplicate());
    }

    /** Returns once the socket has taken the whole request. */
    public void send(Kind kind, ByteBuffer meta, ByteBuffer data) throws IOException {
        lastSentId = idAfter(lastSentId);
        unanswered.add(kind);
        socket.writeFully(Header.encode(kind, lastSentId, meta, data.remaining()), meta, data);
    }

    /** Whether the next reply has begun to arrive. */
    public boolean hasReply() throws IOException {
        return headerBytes.position() > 0 || socket.tryRead(headerBytes) > 0;
    }

    /** Waits until {@link #hasReply}, and returns that. It returns sooner if the condition holds at a {@link #wake}. */
    public boolean awaitReply(BooleanSupplier condition) throws IOException {
        while (!hasReply()) {
            if (!socket.awaitInput(condition)) {
                return false;
            }
        }
        return true;
    }

    /** The one method that another thread may call. */
    public void wake() {
        socket.wake();
    }

    /**
     * Reads the next reply up to its data, which {@link #receiveData} must then take.
     *
     * @throws ShuttleException if the status says that no retry can succeed
     */
    public Reply receive() throws IOException {
        Reply reply;
        try {
            reply = readReply();
        } catch (ProtocolException e) {
            throw new WorkerException(e);
        }
        Kind kind = unanswered.remove();
        dataUnread = reply.dataBytes() > 0;
        if (reply.status().action() == Status.Action.FAIL) {
            throw refused(reply);
        }
        if (reply.status() == Status.OK) {
            proven |= kind != Kind.HELLO && kind != Kind.CHALLENGE && !dataUnread;
            if (kind == Kind.HELLO || kind == Kind.PUSH) {
                windowBytes = reply.windowBytes();
            }
        }
        return reply;
    }

    /** Fills the buffer with the last reply's data, and flips it. Only an own connection may take that in parts. */
    public void receiveData(ByteBuffer data) throws IOException {
        socket.readFully(data);
        data.flip();
        dataUnread = false;
        proven = true;
    }

    private Reply readReply() throws IOException {
        socket.readFully(headerBytes);
        Header header = Header.decode(headerBytes.clear());
        ByteBuffer meta = Bytes.allocate(header.metaBytes());
        socket.readFully(meta);
        Reply reply = new Reply(header, meta.flip());
        if (header.kind() == Kind.GOODBYE) {
            // Damage on the way can look like a malformed frame, so that is not final.
            boolean isFinal = reply.status() == Status.VERSION || reply.status() == Status.DENIED;
            throw isFinal ? refused(reply) : new WorkerException(reply.refusal());
        }
        lastAnsweredId = idAfter(lastAnsweredId);
        boolean mayHaveData = header.kind() == Kind.LIST || header.kind() == Kind.FETCH || header.kind() == Kind.TAIL;
        if (header.kind() != unanswered.peek()
                || header.requestId() != lastAnsweredId
                || (header.dataBytes() > 0 && !mayHaveData)) {
            throw new ProtocolException("a reply does not fit its request");
        }
        return reply;
    }

    private ShuttleException refused(Reply reply) {
        String message = "Shuttle worker " + worker + " refused a request: " + reply.refusal();
        return reply.status() == Status.DENIED ? new DeniedException(message) : new ShuttleException(message);
    }

    private static int idAfter(int id) {
        return id == Integer.MAX_VALUE ? 1 : id + 1;
    }

    /** The data bytes that pushes may have unacknowledged. */
    public long windowBytes() {
        return windowBytes;
    }

    void lendTo(Patience patience) {
        socket.waitFor(patience, patience.workerNanos());
    }

    /** Whether a request has ever succeeded here. */
    boolean isProven() {
        return proven;
    }

    /** Whether nothing is on its way, so that another task can take over. */
    boolean isIdle() {
        return unanswered.isEmpty() && !dataUnread;
    }

    @Override
    public void close() {
        socket.close();
    }
}
