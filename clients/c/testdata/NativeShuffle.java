import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.stream.IntStream;

/** Pushes and reads through JNI and libshuttle. Its argument is a worker's address. */
public final class NativeShuffle {
    private static final int MAPS = 4;
    private static final int RECORDS = 20_000;
    private static final int INVALID = 2;
    private static final int LOST = 3;

    /** What native_shuffle.c throws. */
    static final class Failure extends RuntimeException {
        private static final long serialVersionUID = 1;
        final int code;

        Failure(int code, byte[] message) {
            super(new String(message, StandardCharsets.UTF_8));
            this.code = code;
        }
    }

    static native long start(String workers);

    static native long newShuffle(long client, long number);

    static native long newWriter(long shuffle, int map);

    /** Writes to partition 0, from a direct buffer. */
    static native void write(long writer, ByteBuffer keyAndValue, int keyBytes);

    static native void finish(long writer);

    /** Expects so many maps to have written to partition 0. */
    static native long newSortedReader(long shuffle, int maps);

    /** Returns a view of the next record's value, or null after the last. */
    static native ByteBuffer read(long reader);

    static native void close(long handle);

    public static void main(String[] arguments) {
        System.loadLibrary("nativeshuffle");
        long client = start(arguments[0]);
        long shuffle = newShuffle(client, 0);
        IntStream.range(0, MAPS).parallel().forEach(map -> runMap(shuffle, map));

        long reader = newSortedReader(shuffle, MAPS);
        long count = 0;
        for (ByteBuffer value = read(reader); value != null; value = read(reader), count++) {
            require(value.getLong() == -count, "record " + count + " is out of order");
        }
        require(count == MAPS * RECORDS, count + " records came back");

        requireFailure(LOST, "lost", () -> newSortedReader(shuffle, MAPS + 1));
        requireFailure(INVALID, "is not an address", () -> start("host:port"));
        requireFailure(INVALID, "is a shuffle", () -> read(shuffle));
        close(client);
        requireFailure(INVALID, "is closed", () -> read(reader));
        require(nullsCaught() == RECORDS, "the JVM no longer gets its own signals");
        System.out.println(count + " records in order");
    }

    private static void runMap(long shuffle, int map) {
        long writer = newWriter(shuffle, map);
        ByteBuffer record = ByteBuffer.allocateDirect(2 * Long.BYTES);
        for (long number = RECORDS - 1; number >= 0; number--) {
            long key = number * MAPS + map;
            write(writer, record.putLong(0, key).putLong(Long.BYTES, -key), Long.BYTES);
        }
        finish(writer);
        close(writer);
    }

    /** The JVM finds null references by SIGSEGV, which the Go runtime handles too. */
    private static int nullsCaught() {
        String[] strings = {null};
        int caught = 0;
        for (int round = 0; round < RECORDS; round++) {
            try {
                caught -= strings[0].length();
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        return caught;
    }

    private static void requireFailure(int code, String words, Runnable call) {
        try {
            call.run();
        } catch (Failure failure) {
            require(failure.code == code && failure.getMessage().contains(words), failure.code + ": " + failure);
            return;
        }
        require(false, "no failure that says " + words);
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new AssertionError(otherwise);
        }
    }
}
