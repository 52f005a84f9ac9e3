package io.shuttle.flink;

import io.shuttle.SharedStorage;
import io.shuttle.storage.SecretFilter;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/** Reads HDFS with Flink's own file system, and so with the Hadoop client and the user of the TaskManager. */
final class FlinkStorage implements SharedStorage {
    /** Installed before each use of a path, since Flink has Log4j reload its configuration when the file changes. */
    static final SecretFilter SECRET_FILTER = new SecretFilter();

    @Override
    public Map<String, Long> list(String url) throws IOException {
        Path directory = new Path(url);
        FileStatus[] files = fileSystem(directory).listStatus(directory);
        if (files == null) {
            throw new FileNotFoundException("the shuffle has no directory");
        }
        Map<String, Long> sizes = new HashMap<>();
        for (FileStatus file : files) {
            sizes.put(file.getPath().getName(), file.getLen());
        }
        return sizes;
    }

    @Override
    public File open(String url) throws IOException {
        Path path = new Path(url);
        return new StreamedFile(fileSystem(path).open(path));
    }

    private static FileSystem fileSystem(Path path) throws IOException {
        prepareThread();
        SharedStorage.requireHdfs(path.toUri());
        return FileSystem.getUnguardedFileSystem(path.toUri());
    }

    /**
     * A storage thread starts with the class loader of the job that first needed it, which Flink closes at that job's
     * end. Hadoop's client would keep it for as long as the TaskManager runs.
     */
    private static void prepareThread() {
        Thread.currentThread().setContextClassLoader(FlinkStorage.class.getClassLoader());
        SECRET_FILTER.install();
    }

    /** Flink's streams have a position, so the reads of one file take turns. */
    private static final class StreamedFile implements File {
        private final FSDataInputStream input;

        StreamedFile(FSDataInputStream input) {
            this.input = input;
        }

        @Override
        public synchronized void read(long position, byte[] target) throws IOException {
            prepareThread();
            input.seek(position);
            if (input.readNBytes(target, 0, target.length) < target.length) {
                throw new EOFException("a spill file ends too soon");
            }
        }

        @Override
        public void close() throws IOException {
            input.close();
        }
    }
}
