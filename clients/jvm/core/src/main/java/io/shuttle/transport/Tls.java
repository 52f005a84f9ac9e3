package io.shuttle.transport;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManagerFactory;

/** TLS over a non-blocking channel. No method waits. */
final class Tls implements Wire {
    private static final int RECORDS_PER_CALL = 4;
    private static final Recent<ByteBuffer, SSLContext> CONTEXTS = new Recent<>(16);

    private final SocketChannel channel;
    private final WorkerAddress worker;
    private final SSLEngine engine;

    // Between calls, each is ready to be read from. The JDK's ciphers are fastest on arrays.
    private final ByteBuffer received;
    private final ByteBuffer decrypted;
    private final ByteBuffer unsent;

    Tls(SocketChannel channel, WorkerAddress worker, byte[] authorities) throws SSLException {
        this.channel = channel;
        this.worker = worker;
        engine = CONTEXTS.get(ByteBuffer.wrap(authorities), () -> trusting(authorities))
                .createSSLEngine(worker.certifiedName(), worker.port());
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        engine.setSSLParameters(parameters);
        int recordBytes = engine.getSession().getPacketBufferSize();
        received = ByteBuffer.allocate(RECORDS_PER_CALL * recordBytes).flip();
        decrypted = ByteBuffer.allocate(recordBytes).flip();
        unsent = ByteBuffer.allocate(RECORDS_PER_CALL * recordBytes).flip();
        engine.beginHandshake();
    }

    private static SSLContext trusting(byte[] authorities) {
        try {
            KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
            trusted.load(null, null);
            for (Certificate authority : CertificateFactory.getInstance("X.509")
                    .generateCertificates(new ByteArrayInputStream(authorities))) {
                trusted.setCertificateEntry("authority-" + trusted.size(), authority);
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(trusted);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("This JVM cannot set up TLS", e);
        }
    }

    /**
     * Goes on with the handshake, and returns the operation that it must wait for, or 0 when it is done.
     *
     * @throws DeniedException if the worker's certificate is not to be trusted
     */
    int shakeHands() throws IOException {
        try {
            return advanceHandshake();
        } catch (SSLException e) {
            if (e.getCause() instanceof CertificateException) {
                throw new DeniedException(
                        "The certificate of Shuttle worker " + worker + " is refused: " + e.getMessage());
            }
            throw WorkerException.ofHandshake("TLS failed; does the worker have it on? " + e.getMessage());
        } catch (IOException e) {
            throw new WorkerException(e);
        }
    }

    private int advanceHandshake() throws IOException {
        while (flush()) {
            HandshakeStatus status = engine.getHandshakeStatus();
            if (status == HandshakeStatus.NOT_HANDSHAKING) {
                return 0;
            } else if (status == HandshakeStatus.NEED_TASK) {
                engine.getDelegatedTask().run();
            } else if (status == HandshakeStatus.NEED_WRAP) {
                encrypt(ByteBuffer.allocate(0));
            } else if (!decryptRecord()) {
                return SelectionKey.OP_READ;
            }
        }
        return SelectionKey.OP_WRITE;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
        int start = target.position();
        while (target.hasRemaining() && (decrypted.hasRemaining() || decryptRecord())) {
            int bytes = Math.min(target.remaining(), decrypted.remaining());
            target.put(decrypted.array(), decrypted.position(), bytes);
            decrypted.position(decrypted.position() + bytes);
        }
        return target.position() - start;
    }

    /** False if no whole record has arrived. */
    private boolean decryptRecord() throws IOException {
        while (true) {
            SSLEngineResult result = engine.unwrap(received, decrypted.clear());
            decrypted.flip();
            if (result.getStatus() != SSLEngineResult.Status.BUFFER_UNDERFLOW) {
                requireOk(result);
                // An update of the keys is answered by the next write. Until then the engine takes no input.
                if (result.getHandshakeStatus() == HandshakeStatus.NEED_WRAP && flush()) {
                    encrypt(ByteBuffer.allocate(0));
                }
                return true;
            }
            int count = Wire.readOpen(channel, received.compact());
            received.flip();
            if (count == 0) {
                return false;
            }
        }
    }

    @Override
    public boolean write(ByteBuffer[] sources) throws IOException {
        while (flush()) {
            if (!Wire.hasRemaining(sources)) {
                return true;
            }
            encrypt(sources);
        }
        return false;
    }

    /** Nothing may be unsent. */
    private void encrypt(ByteBuffer... sources) throws SSLException {
        unsent.clear();
        int records = 0;
        do {
            requireOk(engine.wrap(sources, unsent));
        } while (++records < RECORDS_PER_CALL && Wire.hasRemaining(sources));
        unsent.flip();
    }

    private boolean flush() throws IOException {
        if (unsent.hasRemaining()) {
            channel.write(unsent);
        }
        return !unsent.hasRemaining();
    }

    private static void requireOk(SSLEngineResult result) throws SSLException {
        if (result.getStatus() != SSLEngineResult.Status.OK) {
            throw new SSLException("TLS cannot go on: " + result.getStatus());
        }
    }
}
