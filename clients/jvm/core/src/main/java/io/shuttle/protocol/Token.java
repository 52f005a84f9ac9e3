package io.shuttle.protocol;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Arrays;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** An application's private token. Whoever has it can read and drop the application's shuffles. */
public final class Token implements Serializable {
    static final int BYTES = 32;

    private static final long serialVersionUID = 1;
    private static final int ID_BYTES = 16;

    private final byte[] secret;
    private final byte[] applicationId;
    // Each is empty if the cluster needs none.
    private final byte[] pass;
    private final byte[] authorities;

    public Token(byte[] secret) {
        this(secret, new byte[0], new byte[0]);
    }

    private Token(byte[] secret, byte[] pass, byte[] authorities) {
        if (secret.length != BYTES) {
            throw new IllegalArgumentException("A token has " + BYTES + " bytes, not " + secret.length);
        }
        this.secret = secret.clone();
        this.applicationId = Arrays.copyOf(sha256(secret), ID_BYTES);
        this.pass = pass;
        this.authorities = authorities;
    }

    public static Token random() {
        byte[] secret = new byte[BYTES];
        new SecureRandom().nextBytes(secret);
        return new Token(secret);
    }

    /** See {@link io.shuttle.Access}. Either may be empty. */
    public Token granted(byte[] clusterSecret, byte[] newAuthorities) {
        byte[] purpose = "Shuttle pass\0".getBytes(StandardCharsets.US_ASCII);
        byte[] newPass = clusterSecret.length == 0 ? new byte[0] : sign(clusterSecret, purpose, applicationId);
        return new Token(secret, newPass, newAuthorities.clone());
    }

    public boolean hasPass() {
        return pass.length > 0;
    }

    /** The answer to a worker's challenge. */
    public byte[] prove(byte[] challenge) {
        return sign(pass, challenge);
    }

    /** The certificates, in DER, that workers' must lead to. With none there is no TLS. */
    public byte[] authorities() {
        return authorities.clone();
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

    private static byte[] sign(byte[] key, byte[]... parts) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            Arrays.stream(parts).forEach(mac::update);
            return mac.doFinal();
        } catch (GeneralSecurityException e) {
            throw new AssertionError("Every JVM has HMAC-SHA-256", e);
        }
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
        if (!(other instanceof Token)) {
            return false;
        }
        Token token = (Token) other;
        return MessageDigest.isEqual(secret, token.secret)
                && MessageDigest.isEqual(pass, token.pass)
                && Arrays.equals(authorities, token.authorities);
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
