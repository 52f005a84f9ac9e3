package io.shuttle.protocol;

import io.shuttle.testing.TestData;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Makes other spill files from the golden one, with sound checksums. */
final class SpillFiles {
    static final int RUNS = 2;

    private static final byte[] PLAIN =
            TestData.bytes(TestData.read("spill-1.json").get("hex")).array();
    private static final long SEGMENT = trailer(plain()).getLong(Scope.BYTES);

    private SpillFiles() {}

    static ByteBuffer plain() {
        return ByteBuffer.wrap(PLAIN.clone()).order(ByteOrder.LITTLE_ENDIAN);
    }

    static ByteBuffer trailer(ByteBuffer file) {
        return Bytes.slice(file, file.capacity() - Footer.TRAILER_BYTES, Footer.TRAILER_BYTES);
    }

    static ByteBuffer entry(ByteBuffer file, int run) {
        int offset = file.capacity() - Footer.TRAILER_BYTES - (RUNS - run) * Footer.ENTRY_BYTES;
        return Bytes.slice(file, offset, Footer.ENTRY_BYTES);
    }

    /** Makes the checksums of the trailer, the entries and the tables right again. */
    static void reseal(ByteBuffer file) {
        trailer(file).putInt(48, Bytes.checksum(Bytes.slice(trailer(file), 0, 48)));
        for (int run = 0; run < RUNS; run++) {
            entry(file, run).putInt(32, Footer.entryChecksum(SEGMENT, run, entry(file, run)));
            int table = (int) entry(plain(), run).getLong(16);
            int tableBytes = entry(plain(), run).getInt(12);
            file.putInt(table, Golden.scope().tableChecksum(Bytes.slice(file, table + 4, tableBytes - 4)));
        }
    }

    /** As on shared storage, for bytes that start at this multiple of 16 in their file. */
    static byte[] encrypted(ByteBuffer bytes, long position) throws GeneralSecurityException {
        byte[] counter =
                ByteBuffer.allocate(16).putLong(SEGMENT).putLong(position / 16).array();
        Cipher cipher = Cipher.getInstance("AES/CTR/NoPadding");
        cipher.init(
                Cipher.ENCRYPT_MODE, new SecretKeySpec(Golden.TOKEN.fileKey(), "AES"), new IvParameterSpec(counter));
        return cipher.doFinal(bytes.array());
    }
}
