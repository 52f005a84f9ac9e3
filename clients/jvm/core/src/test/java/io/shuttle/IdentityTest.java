package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.shuttle.protocol.Description;
import io.shuttle.protocol.Token;
import io.shuttle.read.Ledger;
import io.shuttle.read.ReadListener;
import io.shuttle.read.RecordReader;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Transport;
import io.shuttle.write.Attempt;
import io.shuttle.write.BatchWriter;
import io.shuttle.write.WriteListener;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A reader gets the stream that it names, whole, however like it the others are. */
class IdentityTest {
    private static final int MAP = Integer.MAX_VALUE - 1;

    @AutoClose
    private final TestWorker worker;

    private final Transport transport = new Transport();
    private final Token token = Token.random();

    IdentityTest() throws IOException {
        worker = new TestWorker("64MiB");
    }

    private Shuffle shuffle(Token owner, long number) {
        return new Shuffle(owner, number, List.of(worker.address()));
    }

    private void write(Shuffle shuffle, long attempt, String text, int flags) throws IOException {
        Attempt identity = new Attempt(attempt, MAP, 1);
        try (BatchWriter writer =
                new BatchWriter(transport, shuffle, Job.Patiences.NORMAL, identity, false, WriteListener.NONE)) {
            writer.write(0, text.getBytes(StandardCharsets.US_ASCII), text.length(), 1, flags, 0);
            writer.finish();
        }
    }

    private String read(Shuffle shuffle, long attempt) throws IOException {
        Ledger ledger = new Ledger();
        ledger.expect(0, attempt, MAP);
        StringBuilder text = new StringBuilder();
        try (RecordReader reader =
                new RecordReader(transport, shuffle, Job.Patiences.NORMAL, ledger, ReadListener.NONE)) {
            while (reader.hasNext()) {
                reader.next();
                text.append(new String(reader.bytes(), 0, reader.length(), StandardCharsets.US_ASCII));
            }
        }
        return text.toString();
    }

    @Test
    void applicationsWithTheSameNumbersStayApart() throws IOException {
        Token other = Token.random();
        write(shuffle(token, 1), 0, "ours", Description.LAST);
        write(shuffle(other, 1), 0, "theirs", Description.LAST);

        assertEquals("ours theirs", read(shuffle(token, 1), 0) + " " + read(shuffle(other, 1), 0));
        assertThrows(DataLostException.class, () -> read(shuffle(Token.random(), 1), 0));
    }

    @Test
    void numbersThatDifferOnlyInHighBitsStayApart() throws IOException {
        List<Long> numbers = List.of(0xFFFF_FFFFL, 0x1_FFFF_FFFFL, Long.MAX_VALUE);
        for (long number : numbers) {
            for (long attempt : numbers) {
                write(shuffle(token, number), attempt, number + " " + attempt, Description.LAST);
            }
        }
        for (long number : numbers) {
            for (long attempt : numbers) {
                assertEquals(number + " " + attempt, read(shuffle(token, number), attempt));
            }
        }
    }

    @Test
    void loserThatPushesAfterTheWinnerWasReadChangesNothing() throws IOException {
        write(shuffle(token, 1), 8, "winner", Description.LAST);
        assertEquals("winner", read(shuffle(token, 1), 8));
        write(shuffle(token, 1), 7, "loser", Description.LAST);

        assertEquals("winner loser", read(shuffle(token, 1), 8) + " " + read(shuffle(token, 1), 7));
    }

    @Test
    void streamWithoutItsEndIsLostAndNotShort() throws IOException {
        write(shuffle(token, 1), 0, "the first batch", 0);

        assertThrows(DataLostException.class, () -> read(shuffle(token, 1), 0));
    }
}
