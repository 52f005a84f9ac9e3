package io.shuttle.protocol;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * A view of one keyed record, to be pointed at many in turn.
 *
 * <pre>
 * | key bytes uvarint | value bytes uvarint | key | value |
 * </pre>
 */
public final class KeyedRecord {
    /** How much of the key {@link #prefix} holds. */
    public static final int PREFIX_BYTES = Long.BYTES;

    private static final VarHandle BIG_ENDIAN_LONGS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    private static final int MAX_LENGTH_BYTES = 5;

    private byte[] bytes = new byte[0];
    private int keyOffset;
    private int keyBytes;
    private int valueBytes;
    private long prefix = Long.MIN_VALUE;

    /** The size of a record, lengths included. */
    public static long size(int keyBytes, int valueBytes) {
        return (long) lengthBytes(keyBytes) + lengthBytes(valueBytes) + keyBytes + valueBytes;
    }

    /** Writes a record up to its value, and returns the offset at which the value goes. */
    public static int writeUpToValue(byte[] target, int offset, byte[] key, int keyBytes, int valueBytes) {
        int keyOffset = writeLength(target, writeLength(target, offset, keyBytes), valueBytes);
        System.arraycopy(key, 0, target, keyOffset, keyBytes);
        return keyOffset + keyBytes;
    }

    /** The digest of a batch, which must be exactly this many whole records. */
    public static int digest(byte[] batch, int batchBytes, int records) throws ProtocolException {
        KeyedRecord record = new KeyedRecord();
        CRC32C scratch = new CRC32C();
        int digest = 0;
        int found = 0;
        for (int offset = 0; offset < batchBytes; found++) {
            int end = record.parse(batch, offset, batchBytes);
            digest += checksum(scratch, batch, offset, end);
            offset = end;
        }
        if (found != records) {
            throw new ProtocolException("a keyed batch has " + found + " records, and claims " + records);
        }
        return digest;
    }

    /** What the record in {@code [offset, end)} adds to its batch's digest. */
    public static int checksum(CRC32C scratch, byte[] source, int offset, int end) {
        scratch.reset();
        scratch.update(source, offset, end - offset);
        return (int) scratch.getValue();
    }

    /** Points at the record that starts at the offset, and returns where it ends, which is never past the limit. */
    public int parse(byte[] source, int offset, int limit) throws ProtocolException {
        int keyLength = readLength(source, offset, limit);
        int next = offset + lengthBytes(keyLength);
        int valueLength = readLength(source, next, limit);
        next += lengthBytes(valueLength);
        if ((long) keyLength + valueLength > limit - next) {
            throw new ProtocolException("a keyed record is cut short");
        }
        pointTo(source, next, keyLength, valueLength);
        return next + keyLength + valueLength;
    }

    /** Points at a key that has its value right after it. */
    public void pointTo(byte[] source, int offset, int keyLength, int valueLength) {
        setBytes(source);
        keyOffset = offset;
        keyBytes = keyLength;
        valueBytes = valueLength;
        prefix = firstKeyBytes() ^ Long.MIN_VALUE;
    }

    public void pointTo(KeyedRecord other) {
        setBytes(other.bytes);
        keyOffset = other.keyOffset;
        keyBytes = other.keyBytes;
        valueBytes = other.valueBytes;
        prefix = other.prefix;
    }

    public byte[] bytes() {
        return bytes;
    }

    public int keyOffset() {
        return keyOffset;
    }

    public int keyBytes() {
        return keyBytes;
    }

    public int valueOffset() {
        return keyOffset + keyBytes;
    }

    public int valueBytes() {
        return valueBytes;
    }

    /** The start of the key as a signed number. Where two prefixes differ, the keys are in the same order. */
    public long prefix() {
        return prefix;
    }

    /** Compares as unsigned bytes, with a key before any longer one that starts with it. */
    public int compareKeys(KeyedRecord other) {
        if (prefix != other.prefix) {
            return prefix < other.prefix ? -1 : 1;
        }
        if (keyBytes <= PREFIX_BYTES || other.keyBytes <= PREFIX_BYTES) {
            return keyBytes - other.keyBytes;
        }
        return Arrays.compareUnsigned(
                bytes,
                keyOffset + PREFIX_BYTES,
                valueOffset(),
                other.bytes,
                other.keyOffset + PREFIX_BYTES,
                other.valueOffset());
    }

    /** The array seldom changes, and storing a reference costs a barrier of the garbage collector. */
    private void setBytes(byte[] source) {
        if (bytes != source) {
            bytes = source;
        }
    }

    /** Padded with zeros. */
    private long firstKeyBytes() {
        long word = 0;
        if (keyOffset <= bytes.length - PREFIX_BYTES) {
            word = (long) BIG_ENDIAN_LONGS.get(bytes, keyOffset);
        } else {
            for (int index = 0; index < keyBytes; index++) {
                word |= (bytes[keyOffset + index] & 0xFFL) << (Byte.SIZE * (PREFIX_BYTES - 1 - index));
            }
        }
        return keyBytes >= PREFIX_BYTES ? word : word & ~(-1L >>> (Byte.SIZE * keyBytes));
    }

    private static int lengthBytes(int length) {
        return length < 0x80 ? 1 : (Integer.SIZE + 6 - Integer.numberOfLeadingZeros(length)) / 7;
    }

    private static int writeLength(byte[] target, int offset, int length) {
        int next = offset;
        int rest = length;
        while (rest >= 0x80) {
            target[next++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        target[next] = (byte) rest;
        return next + 1;
    }

    private static int readLength(byte[] source, int offset, int limit) throws ProtocolException {
        return offset < limit && source[offset] >= 0 ? source[offset] : readLongLength(source, offset, limit);
    }

    private static int readLongLength(byte[] source, int offset, int limit) throws ProtocolException {
        long length = 0;
        for (int index = 0; index < Math.min(MAX_LENGTH_BYTES, limit - offset); index++) {
            byte part = source[offset + index];
            length |= (part & 0x7FL) << (7 * index);
            if (part > 0 && length <= Integer.MAX_VALUE) {
                return (int) length;
            }
            if (part >= 0) {
                break;
            }
        }
        throw new ProtocolException("a keyed record has a length that is cut short, padded or too large");
    }
}
