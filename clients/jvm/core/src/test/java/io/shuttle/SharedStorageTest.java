package io.shuttle;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Test;

class SharedStorageTest {
    @Test
    void aWorkerCanNameOnlyHdfs() {
        assertDoesNotThrow(() -> SharedStorage.requireHdfs(URI.create("hdfs://cluster/shuttle")));
        for (String url : List.of("file:///data", "/data", "http://example.com/data", "webhdfs://cluster/shuttle")) {
            assertThrows(IOException.class, () -> SharedStorage.requireHdfs(URI.create(url)), url);
        }
    }
}
