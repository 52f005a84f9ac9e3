package org.apache.spark.sql.execution.shuttle;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.joins.HashedRelation;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * A relation of whole-number keys that fill a fair part of their range, as surrogate keys do even after a filter. A
 * look-up in a large relation waits for memory. Here it waits at most once, where Spark's index and page make it wait
 * twice, and keys that come in order find their rows in order.
 *
 * <p>It is in Java since Scala has sealed the trait, and public since a join's generated code names it.
 */
public final class DenseRelation implements HashedRelation {
    private final KeyRanks ranks;
    /** Null if only the keys are kept. */
    private final RowSlots slots;

    private final UnsafeRow result;
    /** Null unless it stands in for the ranks and the slots. */
    private final HashedRelation sparks;

    public DenseRelation(KeyRanks ranks, RowSlots slots, int fields) {
        this(ranks, slots, fields, null);
    }

    /** For rows that did not fit the layout. */
    public DenseRelation(HashedRelation sparks) {
        this(new KeyRanks(0, 0), null, 0, sparks);
    }

    private DenseRelation(KeyRanks ranks, RowSlots slots, int fields, HashedRelation sparks) {
        this.ranks = ranks;
        this.slots = slots;
        this.result = new UnsafeRow(fields);
        this.sparks = sparks;
    }

    @Override
    public InternalRow getValue(long key) {
        int rank = ranks.rankOf(key);
        if (rank < 0) {
            return sparks == null ? null : sparks.getValue(key);
        }
        point(rank);
        return result;
    }

    private void point(int slot) {
        if (slots != null) {
            slots.point(result, slot);
        }
    }

    @Override
    public InternalRow getValue(InternalRow key) {
        return key.isNullAt(0) ? null : getValue(key.getLong(0));
    }

    @Override
    public Iterator<InternalRow> get(long key) {
        int rank = ranks.rankOf(key);
        if (rank < 0) {
            return sparks == null ? null : sparks.get(key);
        }
        return new Matches(rank);
    }

    @Override
    public Iterator<InternalRow> get(InternalRow key) {
        return key.isNullAt(0) ? null : get(key.getLong(0));
    }

    @Override
    public boolean keyIsUnique() {
        return sparks == null ? slots == null || !slots.hasRepeats() : sparks.keyIsUnique();
    }

    @Override
    public Iterator<InternalRow> keys() {
        throw new UnsupportedOperationException("Shuttle prunes by the keys in the shuffle, not in the relation");
    }

    @Override
    public DenseRelation asReadOnlyCopy() {
        return new DenseRelation(ranks, slots, result.numFields(), sparks == null ? null : sparks.asReadOnlyCopy());
    }

    @Override
    public long estimatedSize() {
        return sparks == null ? ranks.bytes() + (slots == null ? 0 : slots.bytes()) : sparks.estimatedSize();
    }

    @Override
    public void close() {}

    /** The rows of one key, or any one row if only the keys are kept. */
    private final class Matches extends AbstractIterator<InternalRow> {
        private int slot;

        Matches(int firstSlot) {
            slot = firstSlot;
        }

        @Override
        public boolean hasNext() {
            return slot >= 0;
        }

        @Override
        public InternalRow next() {
            point(slot);
            slot = slots == null ? -1 : slots.next(slot);
            return result;
        }
    }
}
