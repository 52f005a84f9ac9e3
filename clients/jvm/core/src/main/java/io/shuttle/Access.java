package io.shuttle;

import io.shuttle.protocol.Token;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The cluster's secret and its certificate authorities. Only the driver or the JobManager reads their files: tasks get
 * a token that {@link #grant} has made, which is good for one application and does not give the secret away.
 */
public final class Access {
    private static final int MAX_SECRET_BYTES = 4096;
    /** The authorities travel with every task. */
    private static final int MAX_AUTHORITY_BYTES = 64 << 10;

    private static final Pattern SECRET = Pattern.compile("\ufeff?[ \t\r\n]*([!-~]{32,})[ \t\r\n]*");
    private static final Pattern CERTIFICATE =
            Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----");

    // Each is empty if there is none.
    private final byte[] secret;
    private final byte[] authorities;

    private Access(byte[] secret, byte[] authorities) {
        this.secret = secret;
        this.authorities = authorities;
    }

    /** A file of authorities, in PEM, turns TLS on. */
    public static Access load(Optional<Path> secretFile, Optional<Path> tlsCaFile) throws ShuttleException {
        return new Access(
                secretFile.isPresent() ? readSecret(secretFile.get()) : new byte[0],
                tlsCaFile.isPresent() ? readAuthorities(tlsCaFile.get()) : new byte[0]);
    }

    /** The same application's token, with all that its holders need in order to connect. */
    public Token grant(Token token) {
        return token.granted(secret, authorities);
    }

    private static byte[] readSecret(Path file) throws ShuttleException {
        // The path stays out of this message, in case somebody gave the secret itself.
        Matcher text = SECRET.matcher(read(file, "the file of Shuttle's secret", MAX_SECRET_BYTES));
        if (!text.matches()) {
            throw new ShuttleException(file + " is not a secret, which is one word of 32 or more ASCII characters:"
                    + " make one with `shuttle secret FILE`");
        }
        return text.group(1).getBytes(StandardCharsets.US_ASCII);
    }

    /** Keeps the certificates alone, since the file may have a private key too. */
    private static byte[] readAuthorities(Path file) throws ShuttleException {
        Matcher blocks = CERTIFICATE.matcher(read(file, "the certificate authorities in " + file, MAX_AUTHORITY_BYTES));
        ByteArrayOutputStream encoded = new ByteArrayOutputStream();
        try {
            while (blocks.find()) {
                Certificate certificate = CertificateFactory.getInstance("X.509")
                        .generateCertificate(
                                new ByteArrayInputStream(blocks.group().getBytes(StandardCharsets.US_ASCII)));
                encoded.writeBytes(certificate.getEncoded());
            }
        } catch (CertificateException e) {
            throw new ShuttleException(file + " has a damaged certificate: " + e.getMessage());
        }
        if (encoded.size() == 0) {
            throw new ShuttleException(file + " has no PEM certificate");
        }
        return encoded.toByteArray();
    }

    private static String read(Path file, String what, int maxBytes) throws ShuttleException {
        byte[] bytes;
        try (InputStream input = Files.newInputStream(file)) {
            bytes = input.readNBytes(maxBytes + 1);
        } catch (IOException e) {
            String reason = e instanceof FileSystemException ? e.getClass().getSimpleName() : e.getMessage();
            throw new ShuttleException("Cannot read " + what + ": " + reason);
        }
        if (bytes.length > maxBytes) {
            throw new ShuttleException("Cannot use " + what + ": the file has more than " + maxBytes + " bytes");
        }
        return new String(bytes, StandardCharsets.UTF_8);
    }
}
