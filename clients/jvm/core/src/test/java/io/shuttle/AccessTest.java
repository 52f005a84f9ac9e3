package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.shuttle.lease.LeaseKeeper;
import io.shuttle.protocol.Token;
import io.shuttle.testing.TestAccess;
import io.shuttle.testing.TestNamespace;
import io.shuttle.testing.TestWorker;
import io.shuttle.transport.Transport;
import io.shuttle.transport.WorkerAddress;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** The secret, TLS and the quota. */
class AccessTest {
    @TempDir
    static Path directory;

    private static TestAccess files;
    private static TestAccess strangers;
    private static TestWorker worker;
    private static WorkerAddress name;

    @BeforeAll
    static void start() throws IOException {
        files = new TestAccess(directory, "dns:localhost");
        strangers = new TestAccess(directory, "dns:localhost");
        worker = new TestWorker("64MiB", files.workerFlags());
        name = WorkerAddress.parse("localhost:" + worker.port());
    }

    @AfterAll
    static void stop() throws IOException {
        worker.close();
    }

    private static Access load(Path secretFile, Path caFile) throws IOException {
        return Access.load(Optional.ofNullable(secretFile), Optional.ofNullable(caFile));
    }

    private static void runJob(Access access, WorkerAddress workers, int records) throws IOException {
        try (LeaseKeeper keeper =
                LeaseKeeper.start(new Transport(), access.grant(Token.random()), "a\n<job>", List.of(workers))) {
            Job job = new Job(7, keeper.place(1, 1));
            job.compress = false;
            job.map(records, 300);
            job.map(records / 10_000, 3_000_000);
            job.readAndCheck();
        }
    }

    private static ShuttleException assertRefused(String reason, Executable attempt) {
        ShuttleException failure = assertThrows(ShuttleException.class, attempt);
        String message = failure.getMessage();
        assertTrue(message.contains(reason), message);
        assertFalse(message.contains(files.secret), message);
        return failure;
    }

    private static void assertMismatch(String reason, Executable attempt) {
        assertTrue(((NoWorkerException) assertRefused(reason, attempt)).isRefusal());
    }

    @Test
    void moreThanTheWorkersMemoryGoesThroughTlsAndBack() throws IOException {
        long before = worker.fetchedBytes();
        runJob(files.access(), name, 150_000);
        assertEquals(90_000_000, worker.fetchedBytes() - before);
        assertTrue(worker.spilledBytes() > 0);
    }

    @Test
    void eachMismatchIsNamed() {
        assertMismatch("needs the cluster's secret", () -> runJob(load(null, files.caFile), name, 1));
        assertMismatch("not this worker's", () -> runJob(load(strangers.secretFile, files.caFile), name, 1));
        assertMismatch("speaks only TLS", () -> runJob(load(files.secretFile, null), name, 1));
        assertMismatch(
                "certificate of Shuttle worker", () -> runJob(load(files.secretFile, strangers.caFile), name, 1));
        assertMismatch("subject alternative names", () -> runJob(files.access(), worker.address(), 1));
    }

    @Test
    void clientWithTlsNeverFallsBackToPlainText() throws IOException {
        try (TestWorker plain = new TestWorker("32MiB")) {
            assertMismatch("does the worker have it on?", () -> runJob(files.access(), plain.address(), 1));
            runJob(load(files.secretFile, null), plain.address(), 1);
        }
    }

    @Test
    void memberThatRefusesTheApplicationDoesNotHideALoss() throws IOException {
        try (TestWorker plain = new TestWorker("32MiB")) {
            Cluster cluster = new Cluster(List.of(plain.address(), worker.address()));
            Job job = new Job(1, new Shuffle(Token.random(), 1, List.of(plain.address()), 1, cluster));
            job.map(10, 100);
            plain.crashAndRestart();
            assertThrows(DataLostException.class, job::readAndCheck);
        }
    }

    @Test
    void quotaFailsTheApplicationByName() throws IOException {
        try (TestWorker limited = new TestWorker("32MiB", "--quota", "4m")) {
            assertRefused("\"a\\n<job>\"", () -> runJob(load(null, null), limited.address(), 50_000));
            runJob(load(null, null), limited.address(), 5000);
        }
    }

    @Test
    void tasksGetNeitherTheSecretNorAPrivateKey() throws IOException {
        String key = Files.readString(files.keyFile);
        Path both = Files.writeString(directory.resolve("both.pem"), key + Files.readString(files.caFile));
        Token token = Token.random();
        assertEquals(files.access().grant(token), load(files.secretFile, both).grant(token));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream output = new ObjectOutputStream(bytes)) {
            output.writeObject(files.access().grant(token));
        }
        assertFalse(bytes.toString(StandardCharsets.ISO_8859_1).contains(files.secret));
    }

    @Test
    void filesWorkAsEditorsSaveThem() throws IOException {
        Path secret = Files.writeString(directory.resolve("windows"), "\ufeff " + files.secret + "\r\n\r\n");
        String pem = "\ufeff" + Files.readString(files.caFile).replaceAll("\r?\n", "\r\n");
        runJob(load(secret, Files.writeString(directory.resolve("windows.pem"), pem)), name, 1);

        assertRefused("shuttle secret FILE", () -> load(Files.writeString(secret, "password"), null));
        assertRefused(
                "shuttle secret FILE",
                () -> load(Files.writeString(secret, files.secret, StandardCharsets.UTF_16), null));
        assertRefused("NoSuchFile", () -> load(Path.of(files.secret), null));
        assertRefused("no PEM certificate", () -> load(null, files.keyFile));
    }

    @Test
    @Tag("slow")
    void workerInAnotherNetworkNamespaceServes() throws IOException {
        try (TestNamespace namespace = new TestNamespace()) {
            TestAccess far = new TestAccess(directory, "ip:" + namespace.host());
            try (TestWorker remote = TestWorker.in(namespace, "256MiB", far.workerFlags())) {
                runJob(far.access(), remote.address(), 50_000);
                assertEquals(30_000_000, remote.fetchedBytes());
            }
        }
    }
}
