package io.shuttle;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.Mac;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts one shuffle's payloads, after compression and before their checksums, with a key that workers never get.
 * It belongs to one thread at a time.
 *
 * <pre>
 * key of an attempt = HMAC-SHA-256(engine's key, "Shuttle batches" | application id | shuffle u64 | attempt u64)
 * AES-CTR's counter = partition u32 | sequence u32 | block u64
 * </pre>
 *
 * <p>No counter is used for two plaintexts, since a batch's name stands for one content: a task that runs again is
 * another attempt, and a resend or a replica is the same ciphertext. Each batch decrypts alone, in any map range.
 */
public final class BatchCipher {
    private static final byte[] PURPOSE = "Shuttle batches".getBytes(StandardCharsets.US_ASCII);
    // The JVM uses the processor's AES instructions only in a method that is called often.
    private static final int STEP_BYTES = 4096;

    private final byte[] applicationId;
    private final long shuffle;
    private final Mac derivation;
    private final Cipher cipher;
    private final byte[] input = new byte[STEP_BYTES];
    private final byte[] output = new byte[STEP_BYTES];

    private SecretKeySpec attemptKey;
    private long lastAttempt;

    BatchCipher(byte[] key, byte[] applicationId, long shuffle) {
        this.applicationId = applicationId;
        this.shuffle = shuffle;
        try {
            derivation = Mac.getInstance("HmacSHA256");
            derivation.init(new SecretKeySpec(key, derivation.getAlgorithm()));
            cipher = Cipher.getInstance("AES/CTR/NoPadding");
        } catch (GeneralSecurityException e) {
            throw unsupported(e);
        }
    }

    /** Encrypts or decrypts, which are the same, this many bytes from the buffer's position on. It stays there. */
    public void apply(long attempt, int partition, int sequence, ByteBuffer payload, int bytes) {
        ByteBuffer counter =
                ByteBuffer.allocate(cipher.getBlockSize()).putInt(partition).putInt(sequence);
        ByteBuffer source = payload.duplicate();
        ByteBuffer target = payload.duplicate();
        try {
            cipher.init(Cipher.ENCRYPT_MODE, keyOf(attempt), new IvParameterSpec(counter.array()));
            for (int done = 0; done < bytes; done += STEP_BYTES) {
                int count = Math.min(STEP_BYTES, bytes - done);
                source.get(input, 0, count);
                if (done + count < bytes) {
                    cipher.update(input, 0, count, output);
                } else {
                    cipher.doFinal(input, 0, count, output);
                }
                target.put(output, 0, count);
            }
        } catch (GeneralSecurityException e) {
            throw unsupported(e);
        }
    }

    private SecretKeySpec keyOf(long attempt) {
        if (attemptKey == null || attempt != lastAttempt) {
            derivation.update(PURPOSE);
            derivation.update(applicationId);
            byte[] numbers = ByteBuffer.allocate(2 * Long.BYTES)
                    .putLong(shuffle)
                    .putLong(attempt)
                    .array();
            attemptKey = new SecretKeySpec(derivation.doFinal(numbers), "AES");
            lastAttempt = attempt;
        }
        return attemptKey;
    }

    private static IllegalStateException unsupported(GeneralSecurityException cause) {
        return new IllegalStateException("This JVM cannot encrypt with AES-256 in counter mode", cause);
    }
}
