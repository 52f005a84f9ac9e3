package io.shuttle.storage;

import io.shuttle.protocol.Messages;
import io.shuttle.protocol.ProtocolException;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;

/** A call to shared storage has failed. A worker may do better. */
public final class StorageException extends IOException {
    private static final long serialVersionUID = 1;

    private final boolean aboutOneFile;
    private boolean silence;

    StorageException(String message, boolean aboutOneFile) {
        super(Messages.fitForLog(message));
        this.aboutOneFile = aboutOneFile;
    }

    static StorageException silence(long millis) {
        StorageException failure = new StorageException("no answer for " + millis + " ms", false);
        failure.silence = true;
        return failure;
    }

    boolean isSilence() {
        return silence;
    }

    static StorageException of(Throwable cause) {
        boolean aboutOneFile = cause instanceof FileNotFoundException
                || cause instanceof EOFException
                || cause instanceof ProtocolException;
        return new StorageException(cause.getClass().getSimpleName() + ": " + cause.getMessage(), aboutOneFile);
    }

    /** Whether the file is gone or damaged. If not, the storage may be out of this JVM's reach. */
    boolean isAboutOneFile() {
        return aboutOneFile;
    }
}
