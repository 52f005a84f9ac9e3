package io.shuttle.write;

import io.shuttle.BatchCipher;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Description;
import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Payloads;
import io.shuttle.protocol.Push;
import io.shuttle.protocol.Scope;
import io.shuttle.transport.BufferPool;
import io.shuttle.transport.Oversized;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import java.io.IOException;

/** Numbers one attempt's batches, and compresses each straight into the open push of its partition's home. */
public final class BatchWriter implements AutoCloseable {
    /** The most buffers of the transport's pool that a writer holds after {@link #goHomeByHome}. */
    public static final int HOME_BY_HOME_BUFFERS = Pusher.MAX_UNACKNOWLEDGED + 1;

    // Each holds a direct buffer. With more workers than this, pushes go out before they are full.
    private static final int MAX_OPEN_PUSHES = 8;

    private final Shuffle shuffle;
    private final Scope scope;
    private final long attempt;
    private final int map;
    private final boolean compress;
    private final BatchCipher cipher;
    private final WriteListener listener;
    private final BufferPool buffers;
    private final Oversized oversized;
    private final Pusher pusher;

    private final Push[] openPushes;
    private final int[] nextSequences;
    private final long[] storedBytes;
    private int openPushCount;
    private int maxOpenPushes = MAX_OPEN_PUSHES;

    public BatchWriter(
            Transport transport,
            Shuffle shuffle,
            Patience patience,
            Attempt attempt,
            boolean compress,
            WriteListener listener) {
        this.shuffle = shuffle;
        this.scope = shuffle.scope();
        this.attempt = attempt.number();
        this.map = attempt.map();
        this.compress = compress;
        this.cipher = shuffle.newCipher();
        this.listener = listener;
        this.buffers = transport.buffers();
        this.oversized = transport.oversized(shuffle);
        this.pusher = new Pusher(transport, shuffle, patience);
        this.openPushes = new Push[shuffle.workerCount()];
        this.nextSequences = new int[attempt.partitions()];
        this.storedBytes = new long[attempt.partitions()];
    }

    /** Keeps one push open at most, for a caller that writes all it has for one home before it turns to the next. */
    public void goHomeByHome() {
        maxOpenPushes = 1;
    }

    /** Adds the next batch to a partition's stream. The caller may reuse {@code raw} at once. */
    public void write(int partition, byte[] raw, int rawBytes, int records, int flags, int digest) throws IOException {
        if (rawBytes > Limits.BATCH_RAW_BYTES) {
            throw new IllegalArgumentException("A batch of " + rawBytes + " bytes is past the limit");
        }
        if (cipher != null && (flags & Description.KEYED) != 0) {
            throw new IllegalStateException("Workers cannot sort " + shuffle + ", which is encrypted");
        }
        Push push = pushWithRoom(homeOfNextBatch(partition), rawBytes);
        int stored = Payloads.encode(raw, rawBytes, compress, push.nextPayload());
        if (cipher != null) {
            cipher.apply(attempt, partition, nextSequences[partition], push.nextPayload(), stored);
        }
        push.add(partition, new Description(nextSequences[partition], records, stored, rawBytes, flags, digest));
        nextSequences[partition] = Math.incrementExact(nextSequences[partition]);
        storedBytes[partition] += stored;
        listener.batchWritten(records, stored);
    }

    /**
     * Waits until every batch is acknowledged, and returns the number of records in them. The writer then holds no
     * buffer, and may go on writing.
     */
    public long finish() throws IOException {
        for (int home = 0; home < openPushes.length; home++) {
            send(home);
        }
        long start = System.nanoTime();
        long records = pusher.drain();
        listener.pushed(System.nanoTime() - start);
        return records;
    }

    int partitions() {
        return nextSequences.length;
    }

    int homes() {
        return openPushes.length;
    }

    boolean hasStream(int partition) {
        return nextSequences[partition] > 0;
    }

    /** The size of the partition's stream, which is 0 only if there is no stream. */
    long streamBytes(int partition) {
        return hasStream(partition) ? Math.max(1, storedBytes[partition]) : 0;
    }

    private int homeOfNextBatch(int partition) {
        return oversized.contains(partition)
                ? shuffle.spreadHome(partition, attempt, nextSequences[partition])
                : shuffle.home(partition);
    }

    private Push pushWithRoom(int home, int rawBytes) throws IOException {
        if (openPushes[home] != null && !openPushes[home].hasRoomFor(rawBytes)) {
            send(home);
        }
        if (openPushes[home] == null) {
            if (openPushCount >= maxOpenPushes) {
                send(fullestHome());
            }
            openPushes[home] = new Push(buffers.take(), scope, attempt, map);
            openPushCount++;
        }
        return openPushes[home];
    }

    private int fullestHome() {
        int fullest = -1;
        for (int home = 0; home < openPushes.length; home++) {
            Push push = openPushes[home];
            if (push != null && (fullest < 0 || push.dataBytes() > openPushes[fullest].dataBytes())) {
                fullest = home;
            }
        }
        return fullest;
    }

    private void send(int home) throws IOException {
        Push push = takeOpenPush(home);
        if (push != null) {
            long start = System.nanoTime();
            pusher.send(push, home);
            listener.pushed(System.nanoTime() - start);
        }
    }

    private Push takeOpenPush(int home) {
        Push push = openPushes[home];
        if (push != null) {
            openPushes[home] = null;
            openPushCount--;
        }
        return push;
    }

    /** Gives back buffers and connections. Without {@link #finish} before it, the attempt is abandoned. */
    @Override
    public void close() {
        for (int home = 0; home < openPushes.length; home++) {
            Push push = takeOpenPush(home);
            if (push != null) {
                buffers.give(push.buffer());
            }
        }
        pusher.close();
    }
}
