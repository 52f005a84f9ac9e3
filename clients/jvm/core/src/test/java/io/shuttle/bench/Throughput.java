package io.shuttle.bench;

import io.shuttle.Shuffle;
import io.shuttle.lease.LeaseKeeper;
import io.shuttle.protocol.Description;
import io.shuttle.protocol.Token;
import io.shuttle.read.Fetcher;
import io.shuttle.read.Ledger;
import io.shuttle.read.Locator;
import io.shuttle.read.ReadListener;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.write.Attempt;
import io.shuttle.write.BatchWriter;
import io.shuttle.write.WriteListener;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/**
 * Pushes and fetches uncompressed batches on one thread, in rounds that fit a worker's memory, and prints the median
 * rates as JSON. Every timed fetch checks each batch's checksum and stamp. The untimed ones compare every byte.
 */
public final class Throughput {
    private static final int ROUND_BYTES = 1 << 30;
    private static final int PARTITIONS = 16;
    private static final int WARM_UP_ROUNDS = 2;
    private static final int ROUNDS = 9;
    private static final Patience PATIENCE = new Patience(Patience.DEFAULT_TIMEOUT);

    private final Transport transport = Transport.shared();
    private final byte[] batch;
    private final int batchesPerStream;

    private Throughput(int batchBytes) {
        batch = new byte[batchBytes];
        batchesPerStream = ROUND_BYTES / PARTITIONS / batchBytes;
        new Random(1).nextBytes(batch);
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2
                || !arguments[1].matches("[0-9]{1,7}")
                || Integer.parseInt(arguments[1]) < Long.BYTES) {
            System.err.println("Usage: Throughput HOST:PORT,... BATCH_BYTES (8 to 1048576)");
            System.exit(2);
        }
        new Throughput(Integer.parseInt(arguments[1])).run(WorkerAddress.parseList(arguments[0]));
    }

    private void run(List<WorkerAddress> workers) throws IOException {
        Token token = Token.random();
        long[] pushNanos = new long[ROUNDS];
        long[] fetchNanos = new long[ROUNDS];
        try (LeaseKeeper leases = LeaseKeeper.start(transport, token, "JVM throughput", workers)) {
            for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
                Shuffle shuffle = new Shuffle(token, round + WARM_UP_ROUNDS, workers);
                long start = System.nanoTime();
                push(shuffle);
                long pushed = System.nanoTime();
                fetch(shuffle, round < 0);
                if (round >= 0) {
                    pushNanos[round] = pushed - start;
                    fetchNanos[round] = System.nanoTime() - pushed;
                }
                leases.drop(shuffle.number());
            }
        }
        System.out.printf(
                Locale.ROOT,
                "{\"batch_bytes\": %d, \"push_bytes_per_second\": %.0f, \"fetch_bytes_per_second\": %.0f}%n",
                batch.length,
                medianRate(pushNanos),
                medianRate(fetchNanos));
    }

    private void push(Shuffle shuffle) throws IOException {
        Attempt attempt = new Attempt(0, 0, PARTITIONS);
        try (BatchWriter writer = new BatchWriter(transport, shuffle, PATIENCE, attempt, false, WriteListener.NONE)) {
            for (int sequence = 0; sequence < batchesPerStream; sequence++) {
                int flags = sequence == batchesPerStream - 1 ? Description.LAST : 0;
                for (int partition = 0; partition < PARTITIONS; partition++) {
                    stamp(partition, sequence);
                    writer.write(partition, batch, batch.length, 1, flags, 0);
                }
            }
            writer.finish();
        }
    }

    private void fetch(Shuffle shuffle, boolean compareAll) throws IOException {
        int comparedBytes = compareAll ? batch.length : Long.BYTES;
        for (int partition = 0; partition < PARTITIONS; partition++) {
            Ledger ledger = new Ledger();
            ledger.expect(partition, 0, 0);
            try (Locator locator = new Locator(transport, shuffle, PATIENCE, ledger);
                    Fetcher fetcher = new Fetcher(locator, ReadListener.NONE)) {
                fetcher.add(locator.locate());
                for (int sequence = 0; sequence < batchesPerStream; sequence++) {
                    ByteBuffer payload = fetcher.next();
                    stamp(partition, sequence);
                    if (payload.remaining() != batch.length
                            || !payload.slice().limit(comparedBytes).equals(ByteBuffer.wrap(batch, 0, comparedBytes))) {
                        throw new IOException(
                                "Batch " + sequence + " of partition " + partition + " came back changed");
                    }
                }
            }
        }
    }

    private void stamp(int partition, int sequence) {
        ByteBuffer.wrap(batch).putInt(partition).putInt(sequence);
    }

    private double medianRate(long[] nanos) {
        Arrays.sort(nanos);
        return 1e9 * batchesPerStream * PARTITIONS * batch.length / nanos[nanos.length / 2];
    }
}
