package io.shuttle.testing;

import io.shuttle.protocol.KeyedRecord;
import io.shuttle.read.Cursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Random;

/** A keyed record that owns its bytes, with the plain order that merges are held against. */
public final class Pair {
    public static final Comparator<Pair> BY_KEY = (one, other) -> Arrays.compareUnsigned(one.key, other.key);

    private static final byte[] KEY_BYTES = {0, 0, 1, 0x7F, (byte) 0x80, (byte) 0xFF};

    public final byte[] key;
    public final byte[] value;

    public Pair(byte[] key, byte[] value) {
        this.key = key;
        this.value = value;
    }

    public static Pair of(KeyedRecord record) {
        return new Pair(
                Arrays.copyOfRange(record.bytes(), record.keyOffset(), record.valueOffset()),
                Arrays.copyOfRange(record.bytes(), record.valueOffset(), record.valueOffset() + record.valueBytes()));
    }

    /** Such keys are often equal, empty, the start of one another, or the same in their first eight bytes. */
    public static byte[] randomKey(Random random) {
        byte[] key = new byte[random.nextInt(14)];
        Arrays.fill(key, KEY_BYTES[random.nextInt(KEY_BYTES.length)]);
        for (int index = random.nextInt(key.length + 1); index < key.length; index++) {
            key[index] = KEY_BYTES[random.nextInt(KEY_BYTES.length)];
        }
        return key;
    }

    public static List<Pair> drain(Cursor cursor) throws IOException {
        List<Pair> pairs = new ArrayList<>();
        for (KeyedRecord record = cursor.next(); record != null; record = cursor.next()) {
            pairs.add(of(record));
        }
        return pairs;
    }

    public static Cursor cursor(List<Pair> pairs) {
        Iterator<Pair> rest = pairs.iterator();
        KeyedRecord record = new KeyedRecord();
        return () -> rest.hasNext() ? rest.next().copyTo(record) : null;
    }

    private KeyedRecord copyTo(KeyedRecord record) {
        byte[] bytes = Arrays.copyOf(key, key.length + value.length);
        System.arraycopy(value, 0, bytes, key.length, value.length);
        record.pointTo(bytes, 0, key.length, value.length);
        return record;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Pair
                && Arrays.equals(key, ((Pair) other).key)
                && Arrays.equals(value, ((Pair) other).value);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(key) + Arrays.hashCode(value);
    }
}
