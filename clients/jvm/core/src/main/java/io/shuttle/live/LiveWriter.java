package io.shuttle.live;

import io.shuttle.protocol.Description;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Push;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Requests;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Status;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Threads;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Writes one output. Any thread may call it.
 *
 * <p>Messages reach the worker in the order written, across partitions, and credit is for the whole output. So a
 * barrier at which readers stop must be written to all partitions before anything that follows it. Unless it is flushed, a
 * message waits up to a millisecond for others to fill its frame, since a frame wakes several threads on its way. A
 * caller that heeds {@link #available} keeps the writer's heap at about 1 MiB.
 */
public final class LiveWriter implements AutoCloseable {
    public static final int MAX_MESSAGE_BYTES = Limits.BATCH_RAW_BYTES;

    private static final int FRAME_BUFFER_BYTES = Push.bufferBytes(256 << 10);
    private static final int MAX_QUEUED_FRAMES = 2;
    private static final CompletableFuture<Void> AVAILABLE = CompletableFuture.completedFuture(null);
    private static final long LINGER_MILLIS = 1;
    private static final long HEARTBEAT_MILLIS = 1000;
    private static final long ACKNOWLEDGEMENT_POLL_MILLIS = 10;

    private final LiveOutput output;
    private final Scope scope;
    private final Patience patience;
    private final Consumer<IOException> onFailure;
    private final Thread sender;
    private final CompletableFuture<Void> acknowledged = new CompletableFuture<>();
    private final CompletableFuture<Void> stored = new CompletableFuture<>();

    // Guarded by this. The last of the frames takes new messages.
    private final int[] sequences;
    private final ArrayDeque<Push> frames = new ArrayDeque<>();
    private final ArrayDeque<ByteBuffer> spareBuffers = new ArrayDeque<>();
    private CompletableFuture<Void> available = AVAILABLE;
    private boolean flushed;
    private boolean awaitsAcknowledgements;
    private boolean finished;
    private boolean closed;
    private IOException failure;

    private LiveWriter(LiveOutput output, Duration timeout, Consumer<IOException> onFailure) {
        this.output = output;
        this.scope = output.scope();
        this.patience = LiveOutput.patience(timeout);
        this.onFailure = onFailure;
        this.sequences = new int[output.partitions];
        this.sender = Threads.daemon("shuttle-live-writer", this::run);
    }

    /** The callback hears of a failure once, even while nothing is written, unless the writer is closed by then. */
    public static LiveWriter start(LiveOutput output, Duration timeout, Consumer<IOException> onFailure) {
        LiveWriter writer = new LiveWriter(output, timeout, onFailure);
        writer.sender.start();
        return writer;
    }

    /** Copies the remaining bytes of the parts, which together are one message, and leaves them unread. */
    public synchronized void write(int partition, ByteBuffer... parts) throws IOException {
        long bytes = 0;
        for (ByteBuffer part : parts) {
            bytes += part.remaining();
        }
        if (bytes > MAX_MESSAGE_BYTES) {
            throw new IllegalArgumentException("A message has at most " + MAX_MESSAGE_BYTES + " bytes, not " + bytes);
        }
        add(partition, (int) bytes, 0, parts);
    }

    /** Sends what has been written as soon as the connection is idle. */
    public synchronized void flush() {
        if (!flushed && !frames.isEmpty()) {
            flushed = true;
            notifyAll();
        }
    }

    /** Ends all streams. The future completes when the worker has everything; closing before that loses the output. */
    public synchronized CompletableFuture<Void> finish() throws IOException {
        for (int partition = 0; partition < sequences.length; partition++) {
            add(partition, 0, Description.LAST);
        }
        finished = true;
        flush();
        return stored;
    }

    private void add(int partition, int bytes, int flags, ByteBuffer... parts) throws IOException {
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
        if (finished || closed) {
            throw new IllegalStateException("The writer of " + output + " has ended");
        }
        Description description = new Description(sequences[partition]++, flags == 0 ? 1 : 0, bytes, bytes, flags, 0);
        if (frames.isEmpty() || !frames.getLast().hasRoomFor(bytes)) {
            frames.add(new Push(bufferFor(bytes), scope, output.attempt, 0));
            if (frames.size() >= MAX_QUEUED_FRAMES && available.isDone()) {
                available = new CompletableFuture<>();
            }
            notifyAll();
        }
        ByteBuffer payload = frames.getLast().nextPayload();
        for (ByteBuffer part : parts) {
            payload.put(part.duplicate());
        }
        frames.getLast().add(partition, description);
    }

    private ByteBuffer bufferFor(int messageBytes) {
        int bytes = Math.max(FRAME_BUFFER_BYTES, Push.bufferBytes(messageBytes));
        return bytes == FRAME_BUFFER_BYTES && !spareBuffers.isEmpty() ? spareBuffers.pop() : ByteBuffer.allocate(bytes);
    }

    public boolean isAvailable() {
        return available().isDone();
    }

    /** Completes when the readers have caught up enough for more messages, or when the writer has failed or closed. */
    public synchronized CompletableFuture<Void> available() {
        return available;
    }

    /** Completes when every stream's reader has called {@link LiveStream#acknowledge}. Wait for it before finishing. */
    public synchronized CompletableFuture<Void> acknowledged() {
        awaitsAcknowledgements = true;
        notifyAll();
        return acknowledged;
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        sender.interrupt();
    }

    private void run() {
        try (Connection connection = Connection.openOwn(output.worker, output.token, patience)) {
            boolean credit = watch(connection);
            while (!isDrained()) {
                Push frame = credit ? take() : null;
                credit = frame == null ? watch(connection) : append(connection, frame);
            }
        } catch (IOException | InterruptedException | RuntimeException | Error e) {
            fail(LiveOutput.failure(output.worker, e));
            return;
        }
        stored.complete(null);
    }

    private synchronized boolean isDrained() {
        return finished && frames.isEmpty();
    }

    /** Returns null when it is time to ask the worker how things are. */
    private Push take() throws InterruptedException {
        Push frame;
        CompletableFuture<Void> room = AVAILABLE;
        synchronized (this) {
            if (frames.isEmpty()) {
                wait(awaitsAcknowledgements && !acknowledged.isDone() ? ACKNOWLEDGEMENT_POLL_MILLIS : HEARTBEAT_MILLIS);
            }
            if (frames.size() == 1 && !flushed) {
                wait(LINGER_MILLIS);
            }
            frame = frames.poll();
            flushed &= !frames.isEmpty();
            if (frames.size() < MAX_QUEUED_FRAMES) {
                room = available;
                available = AVAILABLE;
            }
        }
        room.complete(null);
        return frame;
    }

    /** This and the next return whether there is credit. */
    private boolean watch(Connection connection) throws IOException {
        return note(connection.ask(Kind.WATCH, Requests.watch(output.shuffle, output.attempt)));
    }

    private boolean append(Connection connection, Push frame) throws IOException {
        for (long since = System.nanoTime(); ; ) {
            connection.send(Kind.APPEND, frame.meta(), frame.data());
            Reply reply = connection.receive();
            if (reply.status() == Status.OK) {
                recycle(frame.buffer());
                return note(reply);
            }
            if (reply.status().action() != Status.Action.RETRY_HERE
                    || System.nanoTime() - since > patience.timeoutNanos()) {
                throw new WorkerException(reply.refusal());
            }
            // Waiting for slow readers has no limit.
            while (!watch(connection)) {
                since = System.nanoTime();
            }
        }
    }

    private boolean note(Reply reply) {
        if (reply.acknowledgedStreams() == output.partitions) {
            acknowledged.complete(null);
        }
        return reply.hasCredit();
    }

    private synchronized void recycle(ByteBuffer buffer) {
        if (buffer.capacity() == FRAME_BUFFER_BYTES && spareBuffers.size() < MAX_QUEUED_FRAMES) {
            spareBuffers.push(buffer);
        }
    }

    private void fail(IOException cause) {
        boolean expected;
        synchronized (this) {
            failure = cause;
            expected = closed;
            frames.clear();
        }
        if (!expected) {
            onFailure.accept(cause);
        }
        stored.completeExceptionally(cause);
        acknowledged.completeExceptionally(cause);
        available().complete(null);
    }
}
