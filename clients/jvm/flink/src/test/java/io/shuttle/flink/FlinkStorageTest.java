package io.shuttle.flink;

import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlinkStorageTest {
    @Test
    void aStorageThreadOpensOnlyHdfsAndKeepsNoJobsClassLoader(@TempDir Path local) throws Exception {
        FutureTask<ClassLoader> listing = new FutureTask<>(() -> {
            assertThrows(
                    IOException.class,
                    () -> new FlinkStorage().list(local.toUri().toString()));
            return Thread.currentThread().getContextClassLoader();
        });
        Thread storage = new Thread(listing);
        storage.setContextClassLoader(new ClassLoader(getClass().getClassLoader()) {});
        storage.start();

        assertSame(FlinkStorage.class.getClassLoader(), listing.get());
    }
}
