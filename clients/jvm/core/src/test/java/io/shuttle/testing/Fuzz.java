package io.shuttle.testing;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Random;

/**
 * Feeds a decoder mutated input. By default it runs a fixed number of rounds from a fixed seed. With
 * {@code -Dshuttle.fuzz.time=5m} it goes on for that long from a new seed, which {@code -Dshuttle.fuzz.seed} replays.
 */
public final class Fuzz {
    private static final String TIME = System.getProperty("shuttle.fuzz.time");
    private static final long SEED = Long.getLong("shuttle.fuzz.seed", TIME == null ? 7460 : new Random().nextLong());
    private static final int[] EDGES = {0, 1, -1, 0x7F, 0x80, 0xFFFF, 1 << 20, 1 << 24, Integer.MAX_VALUE, 1 << 31};

    public final Random random = new Random(SEED);

    /** One input. It checks what the decoder gave. */
    public interface Round {
        void run() throws Exception;
    }

    /** A round may throw the refusal and nothing else. Both outcomes must occur, or the mutations miss the decoder. */
    public void run(int rounds, Class<? extends Exception> refusal, Round round) {
        long nanos = TIME == null ? 0 : Duration.parse("PT" + TIME).toNanos();
        long start = System.nanoTime();
        long done = 0;
        long refused = 0;
        for (; done < rounds || System.nanoTime() - start < nanos; done++) {
            try {
                round.run();
            } catch (Exception | AssertionError e) {
                if (!refusal.isInstance(e)) {
                    throw new AssertionError("Round " + done + " of -Dshuttle.fuzz.seed=" + SEED + ": " + e, e);
                }
                refused++;
            }
        }
        assertTrue(refused > 0 && refused < done, refused + " of " + done + " refused");
    }

    /** Changes up to three places in the first bytes. Some become numbers at which checks tend to be wrong. */
    public void mutate(ByteBuffer bytes, int length) {
        for (int count = 1 + random.nextInt(3); count > 0; count--) {
            if (length >= Integer.BYTES && random.nextInt(4) == 0) {
                int index = Integer.BYTES * random.nextInt(length / Integer.BYTES);
                bytes.putInt(index, EDGES[random.nextInt(EDGES.length)]);
            } else {
                bytes.put(
                        random.nextInt(length), (byte) (random.nextInt(256) >> random.nextInt(2) * random.nextInt(8)));
            }
        }
    }

    /** Replaces up to three short stretches by others from the same text, or by any character. */
    public String mutate(String text) {
        StringBuilder changed = new StringBuilder(text);
        for (int count = 1 + random.nextInt(3); count > 0; count--) {
            int at = random.nextInt(changed.length() + 1);
            int from = random.nextInt(text.length());
            String insert = random.nextBoolean()
                    ? text.substring(from, Math.min(text.length(), from + random.nextInt(6)))
                    : String.valueOf((char) random.nextInt(0x180));
            changed.replace(at, at + random.nextInt(3), insert);
        }
        return changed.toString();
    }
}
