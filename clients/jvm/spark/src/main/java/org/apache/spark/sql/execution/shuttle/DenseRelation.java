package org.apache.spark.sql.execution.shuttle;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.unsafe.Platform;
import scala.Option;
import scala.collection.Iterator;

/**
 * A relation of unique whole-number keys that nearly fill their range, as surrogate keys do. Each key has a slot with
 * its row's length and the row. A look-up in a large relation waits for memory, and here it waits once, where Spark's
 * index and page make it wait twice.
 *
 * <p>It is in Java since Scala has sealed the trait, and public since a join's generated code names it.
 */
public final class DenseRelation implements HashedRelation {
    private final long[] slots;
    private final long firstKey;
    private final int keys;
    private final int slotWords;
    private final UnsafeRow result;
    /** Null unless it stands in for the slots. */
    private final HashedRelation sparks;

    public DenseRelation(long firstKey, int keys, int maxRowBytes, int fields) {
        this(new long[Math.multiplyExact(keys, slotWords(maxRowBytes))], firstKey, keys, slotWords(maxRowBytes), fields, null);
    }

    /** One with no slots, for rows that did not fit them although their keys are unique. */
    public DenseRelation(HashedRelation sparks) {
        this(new long[0], 0, 0, 1, 0, sparks);
    }

    private DenseRelation(long[] slots, long firstKey, int keys, int slotWords, int fields, HashedRelation sparks) {
        this.sparks = sparks;
        this.slots = slots;
        this.firstKey = firstKey;
        this.keys = keys;
        this.slotWords = slotWords;
        this.result = new UnsafeRow(fields);
    }

    public static int slotWords(int maxRowBytes) {
        return 1 + (maxRowBytes + Long.BYTES - 1) / Long.BYTES;
    }

    /** False if the key is taken or out of range, or the row too long. */
    public boolean tryAdd(long key, UnsafeRow row) {
        int slot = slotOf(key);
        int bytes = row.getSizeInBytes();
        if (slot < 0 || slots[slot] != 0 || bytes == 0 || slotWords(bytes) > slotWords) {
            return false;
        }
        slots[slot] = bytes;
        row.writeToMemory(slots, rowOffset(slot));
        return true;
    }

    /** Negative for a key out of range. */
    private int slotOf(long key) {
        long index = key - firstKey;
        return index >= 0 && index < keys ? (int) index * slotWords : -1;
    }

    private static long rowOffset(int slot) {
        return Platform.LONG_ARRAY_OFFSET + (slot + 1L) * Long.BYTES;
    }

    @Override
    public InternalRow getValue(long key) {
        int slot = slotOf(key);
        if (slot < 0 || slots[slot] == 0) {
            return sparks == null ? null : sparks.getValue(key);
        }
        result.pointTo(slots, rowOffset(slot), (int) slots[slot]);
        return result;
    }

    @Override
    public InternalRow getValue(InternalRow key) {
        return key.isNullAt(0) ? null : getValue(key.getLong(0));
    }

    @Override
    public Iterator<InternalRow> get(long key) {
        return matches(getValue(key));
    }

    @Override
    public Iterator<InternalRow> get(InternalRow key) {
        return matches(getValue(key));
    }

    private static Iterator<InternalRow> matches(InternalRow row) {
        return row == null ? null : Option.apply(row).iterator();
    }

    @Override
    public boolean keyIsUnique() {
        return true;
    }

    @Override
    public Iterator<InternalRow> keys() {
        throw new UnsupportedOperationException("Shuttle prunes by the keys in the shuffle, not in the relation");
    }

    @Override
    public DenseRelation asReadOnlyCopy() {
        HashedRelation copy = sparks == null ? null : sparks.asReadOnlyCopy();
        return new DenseRelation(slots, firstKey, keys, slotWords, result.numFields(), copy);
    }

    @Override
    public long estimatedSize() {
        return sparks == null ? (long) slots.length * Long.BYTES : sparks.estimatedSize();
    }

    @Override
    public void close() {}
}
