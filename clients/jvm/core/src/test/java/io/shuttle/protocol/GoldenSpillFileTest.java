package io.shuttle.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.shuttle.Cluster;
import io.shuttle.DataLostException;
import io.shuttle.SharedStorage;
import io.shuttle.Shuffle;
import io.shuttle.read.Ledger;
import io.shuttle.read.ReadListener;
import io.shuttle.read.RecordReader;
import io.shuttle.testing.Fuzz;
import io.shuttle.testing.MemoryStorage;
import io.shuttle.testing.Poll;
import io.shuttle.testing.TestData;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Link;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Reads the golden spill file with no worker alive, from storage that is sound, damaged, closed to it or hung. */
class GoldenSpillFileTest {
    private static final JsonNode FILE = TestData.read("spill-1.json");
    private static final String DIRECTORY =
            Golden.values("helloReply").get("directory").asText();
    private static final String URL = DIRECTORY + "/" + FILE.get("sharedName").asText();
    private static final int PARTITION = 2;

    private final Transport transport = new Transport();
    private final Cluster cluster = new Cluster(List.of());
    private Shuffle shuffle;
    private MemoryStorage storage = new MemoryStorage();
    private Patience patience = new Patience(Duration.ofSeconds(1));

    GoldenSpillFileTest() throws IOException {
        WorkerAddress dead = WorkerAddress.parse("127.0.0.1:" + TestWorker.freePort());
        shuffle = new Shuffle(Golden.TOKEN, Golden.SHUFFLE, List.of(dead), 1, cluster);
        cluster.noteDirectory(DIRECTORY);
        storage.files.put(URL, golden());
    }

    private static byte[] golden() {
        return TestData.bytes(FILE.get("sharedHex")).array();
    }

    private static String expected() {
        StringBuilder text = new StringBuilder();
        for (JsonNode batch : Golden.VALUES.get("batches")) {
            if (batch.get("partition").asInt() == PARTITION) {
                text.append(StandardCharsets.ISO_8859_1.decode(TestData.bytes(batch.get("raw"))));
            }
        }
        return text.toString();
    }

    private String read() throws IOException {
        Ledger ledger = new Ledger();
        ledger.expect(
                PARTITION,
                Golden.VALUES.get("attempt").asLong(),
                Golden.VALUES.get("map").asInt());
        try (RecordReader reader =
                new RecordReader(transport.with(storage), shuffle, patience, ledger, ReadListener.NONE)) {
            reader.next();
            assertFalse(reader.hasNext());
            return new String(reader.bytes(), 0, reader.length(), StandardCharsets.ISO_8859_1);
        }
    }

    @Test
    void isOpenedOnceAndReadInThreeCalls() throws IOException {
        storage.files.put(URL.replace(".spill", ".tmp"), new byte[7]);

        assertEquals(expected(), read());
        assertEquals("1 1 1 3", storage.listings + " " + storage.opens + " " + storage.closes + " " + storage.reads);
    }

    @Test
    void damageAnywhereGivesTheRightBytesOrLostData() throws IOException {
        int lost = 0;
        for (int index = 0; index < golden().length; index++) {
            byte[] flipped = golden();
            flipped[index] ^= 1 << index % 8;
            for (byte[] damaged : List.of(flipped, Arrays.copyOf(golden(), index))) {
                storage.files.put(URL, damaged);
                try {
                    assertEquals(expected(), read());
                } catch (DataLostException e) {
                    lost++;
                }
            }
        }
        // Only the other partition's run is never looked at.
        assertEquals(2 * golden().length - 68, lost);
        assertEquals(storage.opens.get(), storage.closes.get());
        assertFalse(transport.storageOutages().shouldAvoid(DIRECTORY), "one file says nothing about the storage");
    }

    @Test
    @Tag("fuzz")
    void mutatedFilesWithSoundChecksumsGiveTheRightBytesOrLostData() {
        Fuzz fuzz = new Fuzz();
        String expected = expected();
        fuzz.run(1000, DataLostException.class, () -> {
            ByteBuffer file = SpillFiles.plain();
            fuzz.mutate(file, file.capacity());
            SpillFiles.reseal(file);
            storage.files.clear();
            String name = FILE.get("sharedName").asText();
            storage.files.put(DIRECTORY + "/" + fuzz.mutate(name), new byte[7]);
            storage.files.put(URL, SpillFiles.encrypted(file, 0));
            assertEquals(expected, read());
        });
    }

    @Test
    void runsPastFourGibibytesAreFound() throws IOException, GeneralSecurityException {
        long gap = 5L << 30;
        ByteBuffer file = SpillFiles.plain();
        SpillFiles.trailer(file).putLong(32, SpillFiles.trailer(file).getLong(32) + gap);
        for (int run = 0; run < SpillFiles.RUNS; run++) {
            SpillFiles.entry(file, run).putLong(16, SpillFiles.entry(file, run).getLong(16) + gap);
        }
        SpillFiles.reseal(file);
        byte[] tail = SpillFiles.encrypted(file, gap);
        storage = new MemoryStorage() {
            @Override
            public Map<String, Long> list(String url) {
                return Map.of(URL.substring(url.length() + 1), gap + tail.length);
            }

            @Override
            public File open(String url) {
                return fileThat((position, target) -> {
                    int skipped = (int) Math.max(0, gap - position);
                    System.arraycopy(tail, (int) (position + skipped - gap), target, skipped, target.length - skipped);
                });
            }
        };

        assertEquals(expected(), read());
    }

    /** A worker leaves a file out of its listing if it cannot read it, which a reader may yet do. */
    @Test
    void filesOfAWorkerThatHasBeenListedAreSearchedLast() throws IOException {
        try (TestWorker worker = new TestWorker("32MiB")) {
            shuffle = new Shuffle(Golden.TOKEN, Golden.SHUFFLE, List.of(worker.address()), 1, cluster);
            patience = new Patience(Patience.DEFAULT_TIMEOUT);
            long workerId = new Link(transport, worker.address(), Golden.TOKEN, Link.Purpose.READ, patience)
                    .exchange(Connection::workerId);
            storage.files.put(urlAt(workerId), storage.files.remove(URL));

            assertEquals(expected(), read());
            assertEquals("2 1", storage.listings + " " + storage.opens, "the first pass left the file out");
        }
    }

    @Test
    void unreadableBlockInAListingCostsOnlyItsFile() throws IOException {
        storage = storageWithUnreadableFiles(8);
        assertEquals(expected(), read());

        storage.files.remove(URL);
        String message = assertThrows(DataLostException.class, this::read).getMessage();
        assertTrue(message.contains("Could not obtain block"), message);
    }

    @Test
    void listingInWhichNothingCanBeReadIsGivenUp() {
        storage = storageWithUnreadableFiles(1000);

        assertThrows(DataLostException.class, this::read);
        assertTrue(storage.opens.get() < 100, storage.opens + " files opened");
    }

    /** They come before the golden file in a listing. */
    private static MemoryStorage storageWithUnreadableFiles(int count) {
        MemoryStorage broken = new MemoryStorage() {
            @Override
            public File open(String url) throws IOException {
                File sound = super.open(url);
                return url.equals(URL)
                        ? sound
                        : fileThat((position, target) -> {
                            throw new IOException("Could not obtain block");
                        });
            }
        };
        broken.files.put(URL, golden());
        for (int workerId = 1; workerId <= count; workerId++) {
            broken.files.put(urlAt(workerId), golden());
        }
        return broken;
    }

    private static String urlAt(long workerId) {
        return URL.replaceFirst("[0-9a-f]{16}(-[0-9a-f]{16}\\.spill)", String.format("%016x$1", workerId));
    }

    private static SharedStorage.File fileThat(Read read) {
        return new SharedStorage.File() {
            @Override
            public void read(long position, byte[] target) throws IOException {
                read.fill(position, target);
            }

            @Override
            public void close() {}
        };
    }

    private interface Read {
        void fill(long position, byte[] target) throws IOException;
    }

    @Test
    void fileUnderAnotherSegmentsNameHasNothing() {
        storage.files.put(URL.replace("0708.spill", "0709.spill"), storage.files.remove(URL));

        String message = assertThrows(DataLostException.class, this::read).getMessage();
        assertTrue(message.contains("spill file"), message);
    }

    @Test
    void refusalIsRememberedAndQuotedWithoutTheUrl() {
        storage = new MemoryStorage() {
            @Override
            public Map<String, Long> list(String url) throws IOException {
                throw new IOException("Permission denied: " + url);
            }
        };

        DataLostException lost = assertThrows(DataLostException.class, this::read);
        assertTrue(
                lost.getMessage().contains("Permission denied: hdfs://namenode/shuttle/<application>/"),
                lost.getMessage());
        assertNull(lost.getCause());
        assertTrue(transport.storageOutages().shouldAvoid(DIRECTORY));
    }

    @Test
    void waitForHungStorageEndsWithTheTimeoutOrTheTask() {
        storage = new MemoryStorage() {
            @Override
            public Map<String, Long> list(String url) throws IOException {
                listings.incrementAndGet();
                Poll.until("the call is given up", () -> Thread.currentThread().isInterrupted());
                throw new InterruptedIOException();
            }
        };
        String message = assertThrows(DataLostException.class, this::read).getMessage();
        assertTrue(message.contains("shared storage: no answer for 250 ms"), message);

        patience = new Patience(Patience.DEFAULT_TIMEOUT, () -> {
            if (storage.listings.get() > 1) {
                throw new IllegalStateException("cancelled");
            }
        });
        assertThrows(IllegalStateException.class, this::read);
    }
}
