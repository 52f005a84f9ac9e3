package io.shuttle.protocol;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Arrays;

/** An application's private token. Whoever has it can read and drop the application's shuffles. */
public final class Token implements Serializable {
    static final int BYTES = 32;

    private static final long serialVersionUID = 1;
    private static final int ID_BYTES = 16;

    private final byte[] secret;
    private final byte[] applicationId;

    public Token(byte[] secret) {
        if (secret.length != BYTES) {
            throw new IllegalArgumentException("A token has " + BYTES + " bytes, not " + secret.length);
        }
        this.secret = secret.clone();
        this.applicationId = Arrays.copyOf(sha256(secret), ID_BYTES);
    }

    public static Token random() {
        byte[] secret = new byte[BYTES];
        new SecureRandom().nextBytes(secret);
        return new Token(secret);
    }

    public byte[] applicationId() {
        return applicationId.clone();
    }

    /** The key of the application's files on shared storage. */
    public byte[] fileKey() {
        byte[] purpose = "Shuttle files".getBytes(StandardCharsets.US_ASCII);
        return sha256(ByteBuffer.allocate(purpose.length + BYTES)
                .put(purpose)
                .put(secret)
                .array());
    }

    void writeTo(ByteBuffer target) {
        target.put(secret);
    }

    private static byte[] sha256(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("Every JVM has SHA-256", e);
        }
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Token && MessageDigest.isEqual(secret, ((Token) other).secret);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(applicationId);
    }

    /** The application's id, as the workers' logs show it. Never the token. */
    @Override
    public String toString() {
        ByteBuffer id = ByteBuffer.wrap(applicationId);
        return String.format("application %016x%016x", id.getLong(), id.getLong());
    }
}
