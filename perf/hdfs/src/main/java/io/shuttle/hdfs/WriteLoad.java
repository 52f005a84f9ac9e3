package io.shuttle.hdfs;

import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Writes files through Hadoop's own client: the yardstick for Shuttle's spill rate. */
record WriteLoad(Path directory, int writers, int filesPerWriter, long fileBytes, short replication) {
    private static final int PIECE_BYTES = 512 << 10;
    /** The same as Shuttle's. */
    private static final long BLOCK_BYTES = 256 << 20;

    long nanosecondsOn(FileSystem fileSystem) throws Exception {
        byte[] piece = new byte[PIECE_BYTES];
        new Random(1).nextBytes(piece);
        List<Callable<Void>> tasks = new ArrayList<>();
        for (int writer = 0; writer < writers; writer++) {
            String prefix = "java-" + writer + "-";
            tasks.add(() -> writeFiles(fileSystem, prefix, piece));
        }
        ExecutorService threads = Executors.newFixedThreadPool(writers);
        try {
            long start = System.nanoTime();
            for (Future<Void> result : threads.invokeAll(tasks)) {
                result.get();
            }
            return System.nanoTime() - start;
        } finally {
            threads.shutdown();
        }
    }

    private Void writeFiles(FileSystem fileSystem, String prefix, byte[] piece) throws IOException {
        for (int number = 0; number < filesPerWriter; number++) {
            Path path = new Path(directory, prefix + number);
            try (OutputStream output = fileSystem.create(path, false, PIECE_BYTES, replication, BLOCK_BYTES)) {
                for (long left = fileBytes; left > 0; left -= piece.length) {
                    output.write(piece, 0, (int) Math.min(left, piece.length));
                }
            }
        }
        return null;
    }
}
