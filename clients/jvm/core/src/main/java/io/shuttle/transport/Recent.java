package io.shuttle.transport;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** A thread-safe map that forgets its least recently used entry when it is full. */
final class Recent<K, V> {
    private final int capacity;

    // Guarded by this.
    private final Map<K, V> entries = new LinkedHashMap<>(16, 0.75f, true);

    Recent(int capacity) {
        this.capacity = capacity;
    }

    /** Returns null if there is none. */
    synchronized V get(K key) {
        return entries.get(key);
    }

    synchronized V get(K key, Supplier<V> ifAbsent) {
        if (!entries.containsKey(key)) {
            put(key, ifAbsent.get());
        }
        return entries.get(key);
    }

    synchronized void put(K key, V value) {
        entries.put(key, value);
        if (entries.size() > capacity) {
            entries.remove(entries.keySet().iterator().next());
        }
    }
}
