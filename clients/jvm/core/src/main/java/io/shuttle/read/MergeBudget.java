package io.shuttle.read;

import io.shuttle.MemoryGrant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Fits a merge into the memory that the engine grants. It first reads less far ahead in each run. If that is not
 * enough it leaves the smallest runs out, since those cost the least to sort again.
 */
final class MergeBudget {
    /** What a merge may use without asking, so that it gains something when the engine has nothing to give. */
    static final long BASE_BYTES = 2 << 20;

    private static final long MAX_BYTES = 64 << 20;
    private static final int MAX_CHUNKS_AHEAD = 16;

    final List<SortedRun> merged = new ArrayList<>();
    final List<SortedRun> leftOut = new ArrayList<>();
    final int chunksAhead;
    final long grantedBytes;

    /** The caller must give {@link #grantedBytes} back. */
    MergeBudget(List<SortedRun> runs, MemoryGrant grant) {
        long wanted = Math.min(MAX_BYTES, memoryBytes(runs, MAX_CHUNKS_AHEAD)) - BASE_BYTES;
        grantedBytes = wanted > 0 ? grant.acquire(wanted) : 0;
        long budget = BASE_BYTES + grantedBytes;

        // The runs keep the order in which they were listed, so that one fetch serves many of them.
        Set<SortedRun> chosen = largestThatFit(runs, budget);
        runs.forEach(run -> (chosen.contains(run) ? merged : leftOut).add(run));

        int ahead = MAX_CHUNKS_AHEAD;
        while (ahead > 1 && memoryBytes(merged, ahead) > budget) {
            ahead /= 2;
        }
        chunksAhead = ahead;
    }

    private static Set<SortedRun> largestThatFit(List<SortedRun> runs, long budget) {
        List<SortedRun> bySize = new ArrayList<>(runs);
        bySize.sort(Comparator.comparingLong(run -> -run.rawBytes));
        Set<SortedRun> chosen = new HashSet<>();
        long free = budget;
        for (SortedRun run : bySize) {
            if (run.memoryBytes(1) <= free) {
                free -= run.memoryBytes(1);
                chosen.add(run);
            }
        }
        return chosen;
    }

    private static long memoryBytes(List<SortedRun> runs, int chunksAhead) {
        long bytes = 0;
        for (SortedRun run : runs) {
            bytes += run.memoryBytes(chunksAhead);
        }
        return bytes;
    }
}
