package io.shuttle.read;

import io.shuttle.protocol.KeyedRecord;
import java.io.IOException;
import java.util.List;

/**
 * Merges sorted cursors with a tree of losers. Equal keys come in the order of their cursors.
 *
 * <p>Node {@code n} has children {@code 2n} and {@code 2n + 1}, and cursor {@code c} is leaf {@code count + c}. Each
 * inner node holds the cursor that lost there. A new record therefore plays one match on each level, and most matches
 * are decided by two prefixes, which lie together in one small array.
 */
final class Merge implements Cursor {
    private final Cursor[] cursors;
    private final KeyedRecord[] heads;
    private final long[] prefixes;
    private final int[] losers;

    private int winner = -1;

    private Merge(List<Cursor> sorted) {
        this.cursors = sorted.toArray(new Cursor[0]);
        this.heads = new KeyedRecord[cursors.length];
        this.prefixes = new long[cursors.length];
        this.losers = new int[cursors.length];
    }

    static Cursor of(List<Cursor> sorted) {
        if (sorted.isEmpty()) {
            return () -> null;
        }
        return sorted.size() == 1 ? sorted.get(0) : new Merge(sorted);
    }

    @Override
    public KeyedRecord next() throws IOException {
        if (winner < 0) {
            winner = playBelow(1);
        } else if (heads[winner] != null) {
            advance(winner);
            winner = replay(winner);
        }
        return heads[winner];
    }

    /** Plays the first matches of a subtree, and returns its winner. */
    private int playBelow(int node) throws IOException {
        if (node >= cursors.length) {
            advance(node - cursors.length);
            return node - cursors.length;
        }
        int left = playBelow(2 * node);
        int right = playBelow(2 * node + 1);
        boolean leftWins = beats(left, right);
        losers[node] = leftWins ? right : left;
        return leftWins ? left : right;
    }

    private int replay(int cursor) {
        int best = cursor;
        for (int node = (cursors.length + cursor) / 2; node > 0; node /= 2) {
            int rival = losers[node];
            if (beats(rival, best)) {
                losers[node] = best;
                best = rival;
            }
        }
        return best;
    }

    private void advance(int cursor) throws IOException {
        KeyedRecord head = cursors[cursor].next();
        if (heads[cursor] != head) {
            heads[cursor] = head;
        }
        prefixes[cursor] = head == null ? Long.MAX_VALUE : head.prefix();
    }

    private boolean beats(int one, int other) {
        return prefixes[one] == prefixes[other] ? winsTie(one, other) : prefixes[one] < prefixes[other];
    }

    private boolean winsTie(int one, int other) {
        if (heads[one] == null || heads[other] == null) {
            return heads[one] != null;
        }
        int order = heads[one].compareKeys(heads[other]);
        return order == 0 ? one < other : order < 0;
    }
}
