package io.shuttle.transport;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** Moves bytes to and from a worker, as they are or by TLS. No method waits. */
interface Wire {
    /** Returns how many bytes have arrived, and throws at the end of input. */
    int read(ByteBuffer target) throws IOException;

    /** Returns whether the socket has taken everything. If not, call it again with the same buffers. */
    boolean write(ByteBuffer[] sources) throws IOException;

    static Wire plain(SocketChannel channel) {
        return new Wire() {
            @Override
            public int read(ByteBuffer target) throws IOException {
                return readOpen(channel, target);
            }

            @Override
            public boolean write(ByteBuffer[] sources) throws IOException {
                channel.write(sources);
                return !hasRemaining(sources);
            }
        };
    }

    static int readOpen(SocketChannel channel, ByteBuffer target) throws IOException {
        int count = channel.read(target);
        if (count < 0) {
            throw new EOFException("the connection was closed");
        }
        return count;
    }

    static boolean hasRemaining(ByteBuffer[] buffers) {
        for (ByteBuffer buffer : buffers) {
            if (buffer.hasRemaining()) {
                return true;
            }
        }
        return false;
    }
}
