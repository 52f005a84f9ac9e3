package io.shuttle.storage;

import io.shuttle.SharedStorage;
import io.shuttle.protocol.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.slf4j.LoggerFactory;

/** A file that the first call to read it opens. Once it is closed, the last call that still reads it lets it go. */
final class OpenFile {
    private final SharedStorage storage;
    private final String url;
    private final FileCipher cipher;

    // Held while the file is opened, which may block. The task's thread never takes it.
    private final Object opening = new Object();

    // Guarded by this.
    private SharedStorage.File file;
    private int readers;
    private boolean closed;

    OpenFile(SharedStorage storage, String url, FileCipher cipher) {
        this.storage = storage;
        this.url = url;
        this.cipher = cipher;
    }

    ByteBuffer read(long position, int bytes) throws IOException {
        ByteBuffer target = Bytes.allocate(bytes);
        addReaders(1);
        try {
            open().read(position, target.array());
        } finally {
            addReaders(-1);
        }
        cipher.decrypt(position, target.array());
        return target;
    }

    private SharedStorage.File open() throws IOException {
        synchronized (opening) {
            if (current() == null) {
                keep(storage.open(url));
            }
            return current();
        }
    }

    private synchronized SharedStorage.File current() {
        return file;
    }

    private synchronized void keep(SharedStorage.File opened) {
        file = opened;
    }

    private synchronized void addReaders(int count) {
        readers += count;
        releaseIfUnused();
    }

    synchronized void close() {
        closed = true;
        releaseIfUnused();
    }

    private void releaseIfUnused() {
        if (closed && readers == 0 && file != null) {
            try {
                file.close();
            } catch (IOException e) {
                LoggerFactory.getLogger(OpenFile.class)
                        .debug(
                                "Closing a spill file failed: {}",
                                StorageException.of(e).getMessage());
            }
            file = null;
        }
    }
}
