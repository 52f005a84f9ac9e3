package io.shuttle.lease;

import io.shuttle.protocol.Limits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.ToLongFunction;

/** Picks the workers of one shuffle. */
final class Choice {
    private Choice() {}

    /**
     * Each place goes to the less loaded of two candidates drawn at random. Loads are seconds old, so taking the very
     * lowest would send all applications to the same few workers.
     *
     * <p>The list starts at another worker for each turn, or every shuffle of one partition would load the first.
     */
    static <T> List<T> of(List<T> candidates, ToLongFunction<T> load, long turn, Random random) {
        List<T> chosen = new ArrayList<>(candidates);
        if (candidates.size() > Limits.SHUFFLE_WORKERS) {
            List<T> left = new ArrayList<>(candidates);
            chosen.clear();
            while (chosen.size() < Limits.SHUFFLE_WORKERS) {
                chosen.add(left.remove(betterOfTwo(left, load, random)));
            }
        }
        Collections.rotate(chosen, -Math.floorMod(turn, chosen.size()));
        return chosen;
    }

    private static <T> int betterOfTwo(List<T> candidates, ToLongFunction<T> load, Random random) {
        int one = random.nextInt(candidates.size());
        int other = (one + 1 + random.nextInt(candidates.size() - 1)) % candidates.size();
        return load.applyAsLong(candidates.get(one)) <= load.applyAsLong(candidates.get(other)) ? one : other;
    }
}
