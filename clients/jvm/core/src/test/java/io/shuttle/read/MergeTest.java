package io.shuttle.read;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.shuttle.testing.Pair;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class MergeTest {
    @Test
    void equalsAStableSort() throws IOException {
        for (int seed = 0; seed < 1000; seed++) {
            Random random = new Random(seed);
            List<Pair> expected = new ArrayList<>();
            List<Cursor> cursors = new ArrayList<>();
            for (int count = seed % 40; count > 0; count--) {
                List<Pair> run = sortedRun(random);
                expected.addAll(run);
                cursors.add(Pair.cursor(run));
            }
            expected.sort(Pair.BY_KEY);

            Cursor merge = Merge.of(cursors);
            assertEquals(expected, Pair.drain(merge), "seed " + seed);
            assertNull(merge.next());
        }
    }

    /** The values all differ, so that the order of equal keys shows. */
    private static List<Pair> sortedRun(Random random) {
        List<Pair> run = new ArrayList<>();
        for (int count = random.nextInt(4) * random.nextInt(20); count > 0; count--) {
            run.add(new Pair(
                    Pair.randomKey(random),
                    ByteBuffer.allocate(8).putLong(random.nextLong()).array()));
        }
        run.sort(Pair.BY_KEY);
        return run;
    }
}
