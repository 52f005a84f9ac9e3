package org.apache.spark.sql.execution.shuttle;

/**
 * A set of keys from a range, which gives each its place in their order. A word has a bit for each of 32 keys in its
 * low half, and the number of keys before them in its high half, so a look-up reads one word.
 */
public final class KeyRanks {
    private static final int KEYS_PER_WORD = Integer.SIZE;

    private final long firstKey;
    private final int range;
    private final long[] words;
    private int count;

    public KeyRanks(long firstKey, int range) {
        this.firstKey = firstKey;
        this.range = range;
        this.words = new long[(int) (bytesFor(range) / Long.BYTES)];
    }

    public static long bytesFor(int range) {
        return (range / KEYS_PER_WORD + 1L) * Long.BYTES;
    }

    /** Returns the key's distance from the first, or -1 if it is out of range. */
    public int add(long key) {
        int index = indexOf(key);
        if (index >= 0) {
            words[index / KEYS_PER_WORD] |= 1L << index % KEYS_PER_WORD;
        }
        return index;
    }

    /** Call it once, after the last {@link #add}. Returns the number of different keys. */
    public int seal() {
        for (int word = 0; word < words.length; word++) {
            int keysInWord = Long.bitCount(words[word]);
            words[word] |= (long) count << Integer.SIZE;
            count += keysInWord;
        }
        return count;
    }

    /** Negative for a key that is not in the set. */
    int rankOf(long key) {
        int index = indexOf(key);
        return index < 0 ? -1 : rankAt(index);
    }

    int rankAt(int index) {
        if (count == range) {
            return index;
        }
        long word = words[index / KEYS_PER_WORD];
        int bit = 1 << index % KEYS_PER_WORD;
        return ((int) word & bit) == 0 ? -1 : (int) (word >>> Integer.SIZE) + Integer.bitCount((int) word & bit - 1);
    }

    long bytes() {
        return bytesFor(range);
    }

    private int indexOf(long key) {
        long index = key - firstKey;
        return index >= 0 && index < range ? (int) index : -1;
    }
}
