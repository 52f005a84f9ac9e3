package io.shuttle.testing;

import io.shuttle.Access;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import java.util.Optional;
import java.util.UUID;

/** The files of a cluster secret and of a self-signed certificate, which is its own authority. */
public final class TestAccess {
    private static final String PASSWORD = "not-a-secret";

    public final String secret = (UUID.randomUUID().toString() + UUID.randomUUID()).replace("-", "");
    public final Path secretFile;
    public final Path caFile;
    public final Path keyFile;

    /** The names are as keytool takes them, such as {@code ip:127.0.0.1,dns:localhost}. */
    public TestAccess(Path parent, String names) throws IOException {
        Path directory = Files.createTempDirectory(parent, "access");
        secretFile = Files.writeString(directory.resolve("secret"), secret + "\n");
        Path store = directory.resolve("store.p12");
        Command.run(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair -alias worker -keyalg EC -dname CN=worker -startdate -1d -validity 3" + " -ext san="
                        + names + " -storepass " + PASSWORD + " -keystore",
                store.toString());
        try {
            KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
            byte[] key = keys.getKey("worker", PASSWORD.toCharArray()).getEncoded();
            keyFile = writePem(directory.resolve("key.pem"), "PRIVATE KEY", key);
            byte[] certificate = keys.getCertificate("worker").getEncoded();
            caFile = writePem(directory.resolve("cert.pem"), "CERTIFICATE", certificate);
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    private static Path writePem(Path file, String kind, byte[] bytes) throws IOException {
        String text = Base64.getMimeEncoder().encodeToString(bytes);
        return Files.writeString(file, "-----BEGIN " + kind + "-----\n" + text + "\n-----END " + kind + "-----\n");
    }

    /** For a {@link TestWorker} with the secret and TLS. */
    public String[] workerFlags() {
        return new String[] {"--secret-file=" + secretFile, "--tls-cert=" + caFile, "--tls-key=" + keyFile};
    }

    public Access access() throws IOException {
        return Access.load(Optional.of(secretFile), Optional.of(caFile));
    }
}
