package io.shuttle.transport;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/**
 * A socket that blocks, but only for so long. A blocking channel has no deadlines, so this one is non-blocking and
 * waits in a selector of its own. Failures of the peer are {@link WorkerException}s; cancellation never is.
 */
final class TimedSocket implements AutoCloseable {
    // The JDK passes a heap buffer through a direct one of the same size, which the thread then keeps.
    private static final int MAX_HEAP_READ_BYTES = 128 << 10;

    private SocketChannel channel;
    private Wire wire;
    private Selector selector;
    private SelectionKey key;
    private Patience patience;
    private long silenceNanos;

    /** Sets whose waits the next ones are, and how long the peer may be silent in each. */
    void waitFor(Patience newPatience, long newSilenceNanos) {
        patience = newPatience;
        silenceNanos = newSilenceNanos;
    }

    void connect(InetSocketAddress address) throws IOException {
        if (address.isUnresolved()) {
            throw new WorkerException("unknown host");
        }
        // Running out of descriptors is this process's failure, so it is no WorkerException.
        channel = SocketChannel.open();
        selector = Selector.open();
        channel.configureBlocking(false);
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        key = channel.register(selector, 0);
        wire = Wire.plain(channel);
        while (!tryConnect(address)) {
            await(SelectionKey.OP_CONNECT);
        }
    }

    void startTls(WorkerAddress worker, byte[] authorities) throws IOException {
        Tls tls = new Tls(channel, worker, authorities);
        for (int operation = tls.shakeHands(); operation != 0; operation = tls.shakeHands()) {
            await(operation);
        }
        wire = tls;
    }

    void writeFully(ByteBuffer... buffers) throws IOException {
        while (!tryWrite(buffers)) {
            await(SelectionKey.OP_WRITE);
        }
    }

    void readFully(ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (tryRead(buffer) == 0) {
                await(SelectionKey.OP_READ);
            }
        }
    }

    /** Reads what has arrived, without waiting. */
    int tryRead(ByteBuffer buffer) throws WorkerException {
        int limit = buffer.limit();
        if (!buffer.isDirect()) {
            buffer.limit(Math.min(limit, buffer.position() + MAX_HEAP_READ_BYTES));
        }
        try {
            return wire.read(buffer);
        } catch (IOException e) {
            throw new WorkerException(e);
        } finally {
            buffer.limit(limit);
        }
    }

    private boolean tryWrite(ByteBuffer[] buffers) throws WorkerException {
        try {
            return wire.write(buffers);
        } catch (IOException e) {
            throw new WorkerException(e);
        }
    }

    private boolean tryConnect(InetSocketAddress address) throws WorkerException {
        try {
            return channel.isConnectionPending() ? channel.finishConnect() : channel.connect(address);
        } catch (IOException e) {
            throw new WorkerException(e);
        }
    }

    /** False if the condition has ended the wait. */
    boolean awaitInput(BooleanSupplier condition) throws IOException {
        return !condition.getAsBoolean() && await(SelectionKey.OP_READ, condition);
    }

    void wake() {
        selector.wakeup();
    }

    private void await(int operation) throws IOException {
        await(operation, () -> false);
    }

    private boolean await(int operation, BooleanSupplier condition) throws IOException {
        key.interestOps(operation);
        long start = System.nanoTime();
        // Looking comes before the clock, so that a long pause of this JVM is not taken for the worker's silence.
        boolean expired = false;
        while (selector.select(ready -> {}, expired ? 1 : Patience.CANCELLATION_CHECK_MILLIS) == 0) {
            patience.checkCancelled();
            if (condition.getAsBoolean()) {
                return false;
            }
            if (expired) {
                long millis = TimeUnit.NANOSECONDS.toMillis(silenceNanos);
                throw new WorkerException("no answer for " + millis + " ms", silenceNanos);
            }
            expired = System.nanoTime() - start >= silenceNanos;
        }
        return true;
    }

    @Override
    public void close() {
        try {
            // The selector goes first: a channel keeps its descriptor for as long as it is registered.
            if (selector != null) {
                selector.close();
            }
            if (channel != null) {
                channel.close();
            }
        } catch (IOException e) {
            LoggerFactory.getLogger(TimedSocket.class).debug("Closing a connection failed", e);
        }
    }
}
