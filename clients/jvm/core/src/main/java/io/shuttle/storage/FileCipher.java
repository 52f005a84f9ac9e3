package io.shuttle.storage;

import io.shuttle.protocol.Token;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Decrypts any range of one spill file on shared storage. Several threads may use it. */
final class FileCipher {
    private static final int BLOCK_BYTES = 16;
    // The JVM uses the processor's AES instructions only in a method that is called often.
    private static final int STEP_BYTES = 4096;

    private final SecretKeySpec key;
    private final long segment;

    FileCipher(Token token, long segment) {
        this.key = new SecretKeySpec(token.fileKey(), "AES");
        this.segment = segment;
    }

    void decrypt(long position, byte[] bytes) {
        ByteBuffer counter = ByteBuffer.allocate(BLOCK_BYTES).putLong(segment).putLong(position / BLOCK_BYTES);
        try {
            Cipher cipher = Cipher.getInstance("AES/CTR/NoPadding");
            cipher.init(Cipher.DECRYPT_MODE, key, new IvParameterSpec(counter.array()));
            cipher.update(new byte[(int) (position % BLOCK_BYTES)]);
            for (int done = 0; done < bytes.length; done += STEP_BYTES) {
                cipher.update(bytes, done, Math.min(STEP_BYTES, bytes.length - done), bytes, done);
            }
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("This JVM cannot decrypt AES-256 in counter mode", e);
        }
    }
}
