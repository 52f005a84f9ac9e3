package io.shuttle;

import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import java.util.Map;

/**
 * The engine's own access to the file system that workers spill to, as the task's user.
 *
 * <p>Calls come from the client's threads, several at once. They may block for any time, since the task stops waiting
 * by itself. A {@link java.io.FileNotFoundException} or an {@link java.io.EOFException} says that one file is gone or
 * damaged, and any other exception that the storage cannot be used from here.
 */
public interface SharedStorage {
    /** For an engine with no access. Its readers go through the workers. */
    SharedStorage NONE = new SharedStorage() {
        @Override
        public Map<String, Long> list(String url) throws IOException {
            throw new IOException("this client has no access to shared storage");
        }

        @Override
        public File open(String url) throws IOException {
            throw new IOException("this client has no access to shared storage");
        }
    };

    /** A URL comes from a worker, which must not get a task to open a local file or call a web server. */
    static void requireHdfs(URI url) throws IOException {
        if (!"hdfs".equals(url.getScheme())) {
            throw new IOException("a worker has named a directory that is not on HDFS");
        }
    }

    /** The names of the files in a directory, with their sizes. */
    Map<String, Long> list(String url) throws IOException;

    File open(String url) throws IOException;

    /** An open file. Closing it must not block. */
    interface File extends Closeable {
        /** Fills the array. */
        void read(long position, byte[] target) throws IOException;
    }
}
