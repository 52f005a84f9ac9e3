package org.apache.spark.sql.execution.shuttle;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * Rows in slots of one size. The first row of each key is in the slot of the key's rank, and further ones come after
 * all those. A slot starts with a word that has its row's length in the low half, and in the high half the slot of the
 * next row with that key, or 0.
 */
public final class RowSlots {
    private final long[] words;
    private final int slotWords;
    private final boolean hasRepeats;
    private int used;

    private RowSlots(int rows, int keys, int slotWords) {
        this.words = new long[Math.multiplyExact(rows, slotWords)];
        this.slotWords = slotWords;
        this.hasRepeats = rows > keys;
        this.used = keys;
    }

    /** Of a row with its first word. */
    public static int wordsFor(int rowBytes) {
        return 1 + (rowBytes + Long.BYTES - 1) / Long.BYTES;
    }

    void point(UnsafeRow row, int slot) {
        int start = slot * slotWords;
        row.pointTo(words, rowOffset(start), (int) words[start]);
    }

    /** Negative after a key's last row. */
    int next(int slot) {
        int next = (int) (words[slot * slotWords] >>> Integer.SIZE);
        return next == 0 ? -1 : next;
    }

    boolean hasRepeats() {
        return hasRepeats;
    }

    long bytes() {
        return (long) words.length * Long.BYTES;
    }

    /** No row is empty, so a slot is free while its first word is 0. */
    private void add(int rank, long[] source, int from, int rowBytes) {
        int start = rank * slotWords;
        long header = rowBytes;
        // A look at the slot waits for memory, which the stores alone do not.
        if (hasRepeats && words[start] != 0) {
            header |= words[start] >>> Integer.SIZE << Integer.SIZE;
            words[start] = (long) used << Integer.SIZE | (int) words[start];
            start = used++ * slotWords;
        }
        words[start] = header;
        for (int word = 1; word < wordsFor(rowBytes); word++) {
            words[start + word] = source[from + word];
        }
    }

    private static long rowOffset(int start) {
        return Platform.LONG_ARRAY_OFFSET + (start + 1L) * Long.BYTES;
    }

    /** Holds rows as they come, since no rank is known before the last key. A row's first word has its key's index. */
    public static final class Builder {
        private final long[] waiting;
        private final int maxRows;
        private final int slotWords;
        private int end;
        private int rows;

        public Builder(int maxRows, int maxWords, int maxRowBytes) {
            this.waiting = new long[maxWords];
            this.maxRows = maxRows;
            this.slotWords = wordsFor(maxRowBytes);
        }

        /** False if the row is past one of the limits. */
        public boolean tryAdd(int keyIndex, UnsafeRow row) {
            int rowBytes = row.getSizeInBytes();
            int rowWords = wordsFor(rowBytes);
            if (rowBytes == 0 || rowWords > slotWords || rowWords > waiting.length - end || rows == maxRows) {
                return false;
            }
            waiting[end] = (long) keyIndex << Integer.SIZE | rowBytes;
            row.writeToMemory(waiting, rowOffset(end));
            end += rowWords;
            rows++;
            return true;
        }

        /** The ranks must be sealed, and have this many keys. */
        public RowSlots build(KeyRanks ranks, int keys) {
            RowSlots slots = new RowSlots(rows, keys, slotWords);
            for (int start = 0; start < end; start += wordsFor((int) waiting[start])) {
                slots.add(ranks.rankAt((int) (waiting[start] >>> Integer.SIZE)), waiting, start, (int) waiting[start]);
            }
            return slots;
        }
    }
}
