package io.shuttle.testing;

import io.shuttle.SharedStorage;
import java.io.EOFException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Shared storage with given bytes in it, which counts what is done to it. */
public class MemoryStorage implements SharedStorage {
    public final Map<String, byte[]> files = new ConcurrentHashMap<>();
    public final AtomicInteger listings = new AtomicInteger();
    public final AtomicInteger opens = new AtomicInteger();
    public final AtomicInteger reads = new AtomicInteger();
    public final AtomicInteger closes = new AtomicInteger();

    @Override
    public Map<String, Long> list(String url) throws IOException {
        listings.incrementAndGet();
        Map<String, Long> sizes = new HashMap<>();
        files.forEach((name, bytes) -> {
            if (name.startsWith(url + "/")) {
                sizes.put(name.substring(url.length() + 1), (long) bytes.length);
            }
        });
        return sizes;
    }

    @Override
    public File open(String url) throws IOException {
        byte[] bytes = files.get(url);
        opens.incrementAndGet();
        return new File() {
            @Override
            public void read(long position, byte[] target) throws IOException {
                reads.incrementAndGet();
                if (position + target.length > bytes.length) {
                    throw new EOFException(url);
                }
                System.arraycopy(bytes, (int) position, target, 0, target.length);
            }

            @Override
            public void close() {
                closes.incrementAndGet();
            }
        };
    }
}
