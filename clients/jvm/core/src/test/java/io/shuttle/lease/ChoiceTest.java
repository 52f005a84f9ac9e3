package io.shuttle.lease;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ChoiceTest {
    private final Random random = new Random(1);

    /** Each member is its own load. */
    private List<Integer> choose(int members, long turn) {
        return Choice.of(IntStream.range(0, members).boxed().collect(Collectors.toList()), load -> load, turn, random);
    }

    @Test
    void smallClusterIsUsedWholeAndTakesTurns() {
        assertEquals(List.of(0, 1, 2), choose(3, 0));
        assertEquals(List.of(1, 2, 0), choose(3, 1L << 32));
    }

    @Test
    void busiestOfSeventeenIsLeftOut() {
        for (int turn = 0; turn < 100; turn++) {
            assertEquals(new HashSet<>(choose(16, 0)), new HashSet<>(choose(17, turn)));
        }
    }

    @Test
    void largeClusterLeansToLowLoadsWithoutAStampede() {
        int[] picks = new int[1000];
        for (int turn = 0; turn < 2000; turn++) {
            Set<Integer> chosen = new HashSet<>(choose(picks.length, turn));
            assertEquals(16, chosen.size());
            chosen.forEach(member -> picks[member]++);
        }
        assertTrue(Arrays.stream(picks, 0, 100).sum()
                > 10 * Arrays.stream(picks, 900, 1000).sum());
        assertTrue(Arrays.stream(picks).max().getAsInt() < 100, "no member is on one list in twenty");
    }
}
