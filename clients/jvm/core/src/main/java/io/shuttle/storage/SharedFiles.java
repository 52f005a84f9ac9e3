package io.shuttle.storage;

import io.shuttle.SharedStorage;
import io.shuttle.Shuffle;
import io.shuttle.protocol.Run;
import io.shuttle.transport.Patience;
import io.shuttle.transport.StorageOutages;
import io.shuttle.transport.Transport;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** One reader's access to a shuffle's files, and its record of what it could not read. Any thread may close it. */
public final class SharedFiles implements AutoCloseable {
    private static final int MAX_OPEN_FILES = 1024;

    final Shuffle shuffle;
    final Patience patience;
    final SharedStorage storage;
    private final StorageOutages outages;
    private final Set<FileName> badFiles = new HashSet<>();
    private final Set<String> badDirectories = new HashSet<>();
    private String lastError;

    // Guarded by this. The least recently used come first.
    private final Map<FileName, OpenFile> openFiles = new LinkedHashMap<>(16, 0.75f, true);

    public SharedFiles(Transport transport, Shuffle shuffle, Patience patience) {
        this.shuffle = shuffle;
        this.patience = patience;
        this.storage = transport.storage();
        this.outages = transport.storageOutages();
    }

    /** Whether the run is in a file that this reader has not failed to read. */
    public boolean mayRead(Run run) {
        return run.location() != null && mayList(run.location().directory()) && !badFiles.contains(FileName.of(run));
    }

    public boolean mayList(String directory) {
        return storage != SharedStorage.NONE && !badDirectories.contains(directory);
    }

    /** Whether the directory failed some task so lately that workers should be tried first. */
    public boolean shouldAvoid(String directory) {
        return outages.shouldAvoid(directory);
    }

    /** Begins to read. If that fails, tell {@link #failed(Run, StorageException)}. */
    public Call<ByteBuffer> read(Span span) {
        OpenFile file = file(span.file);
        return new Call<>(patience, () -> span.readFrom(file));
    }

    public void failed(Run run, StorageException failure) {
        failed(FileName.of(run), failure);
    }

    /** The storage has checksums of its own, so a mismatch is the file's doing and not the network's. */
    public void damaged(Run run) {
        failed(run, new StorageException("a payload's checksum does not match", true));
    }

    void failed(FileName file, StorageException failure) {
        badFiles.add(file);
        if (failure.isAboutOneFile() || failure.isSilence()) {
            failed(file.directory, failure);
        } else {
            // A missing block looks like this too, so the other files stay open to a reader that has no worker.
            lastError = failure.getMessage();
            outages.failed(file.directory, lastError);
        }
    }

    void failed(String directory, StorageException failure) {
        lastError = failure.getMessage();
        if (!failure.isAboutOneFile()) {
            badDirectories.add(directory);
            outages.failed(directory, lastError);
        }
    }

    /** Whether anything has gone wrong, so that a worker might find what this reader cannot. */
    public boolean hasFailed() {
        return lastError != null;
    }

    /** A sentence to end a message with. It is empty if nothing has gone wrong. */
    public String lastError() {
        return hasFailed() ? " Last error of shared storage: " + lastError : "";
    }

    synchronized OpenFile file(FileName name) {
        OpenFile file = openFiles.computeIfAbsent(
                name,
                absent -> new OpenFile(
                        storage, name.url(shuffle.number()), new FileCipher(shuffle.token(), name.segment)));
        if (openFiles.size() > MAX_OPEN_FILES) {
            openFiles.remove(openFiles.keySet().iterator().next()).close();
        }
        return file;
    }

    @Override
    public synchronized void close() {
        openFiles.values().forEach(OpenFile::close);
        openFiles.clear();
    }
}
