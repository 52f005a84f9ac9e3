package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.protocol.Description;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.Token;
import io.shuttle.testing.FaultyProxy;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.WorkerAddress;
import io.shuttle.write.BatchWriter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class EncryptionTest {
    private static final byte[] KEY = new byte[16];

    private final List<WorkerAddress> nowhere = WorkerAddress.parseList("127.0.0.1:" + TestWorker.freePort());

    EncryptionTest() throws IOException {}

    @Test
    void noBlockOfTheKeyStreamIsUsedTwice() {
        Set<ByteBuffer> blocks = new HashSet<>();
        List<Token> tokens = List.of(Token.random(), Token.random());
        int batches = 1 << 6;
        int bytes = 3 * 4096;
        for (int bits = 0; bits < batches; bits++) {
            Shuffle shuffle = new Shuffle(tokens.get(bits & 1), bits >> 1 & 1, nowhere);
            byte[] stream = new byte[bytes];
            shuffle.encryptedWith(new byte[] {(byte) (bits >> 2 & 1)})
                    .newCipher()
                    .apply((bits >> 3 & 1L) << 32, bits >> 4 & 1, bits >> 5 & 1, ByteBuffer.wrap(stream), bytes);
            for (int offset = 0; offset < bytes; offset += 16) {
                blocks.add(ByteBuffer.wrap(stream, offset, 16));
            }
        }
        assertEquals(batches * bytes / 16, blocks.size());
    }

    @Test
    void resendsReplicasAndLosersDecryptAndDataIsCompressedFirst() throws IOException {
        try (TestWorker first = new TestWorker("64MiB");
                TestWorker second = new TestWorker("64MiB");
                FaultyProxy proxy = new FaultyProxy(first)) {
            List<WorkerAddress> workers = List.of(proxy.address(), second.address());
            Job job = new Job(3, new Shuffle(Token.random(), 1, workers, 2, new Cluster(List.of())).encryptedWith(KEY));
            proxy.spoil(1, frame -> frame.isReply(Kind.PUSH), frame -> frame.cutAfter(0));
            job.map(10_000, 1000);
            assertTrue(second.pushedBytes() < 6_000_000, "half of each record is zeros");
            job.losingMap(1000, 1000);
            job.map(2, 3_000_000);

            proxy.spoil(1, frame -> frame.isReply(Kind.FETCH), frame -> frame.flipBit(frame.length() - 1));
            job.readAndCheck();
            job.readAndCheck(job.reader(), first::kill);
            assertTrue(second.fetchedBytes() > 0);
        }
    }

    @Test
    void keyedBatchesAreRefused() {
        try (BatchWriter writer =
                new Job(1, new Shuffle(Token.random(), 1, nowhere).encryptedWith(KEY)).batchWriter(0)) {
            assertThrows(IllegalStateException.class, () -> writer.write(0, new byte[2], 2, 1, Description.KEYED, 0));
        }
    }
}
