package io.shuttle.storage;

import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Ranges;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.function.Consumer;

/** Lists a shuffle's runs with no worker's help. Asked again, it reads only the files that have appeared since. */
public final class DirectListing {
    private static final int FILES_AT_ONCE = 8;

    private final SharedFiles files;
    private final List<Ranges> ranges;
    private final Consumer<Batch> consumer;
    private final Set<FileName> seen = new HashSet<>();
    private int failuresInARow;

    public DirectListing(SharedFiles files, List<Ranges> ranges, Consumer<Batch> consumer) {
        this.files = files;
        this.ranges = ranges;
        this.consumer = consumer;
    }

    /** Passes on what is in the files of all workers but the listed ones. Failures are noted in the shared files. */
    public void list(String directory, Set<Long> listedWorkerIds) throws IOException {
        ArrayDeque<Map.Entry<FileName, Call<List<Batch>>>> calls = new ArrayDeque<>();
        try {
            for (Map.Entry<String, Long> file : names(directory).entrySet()) {
                FileName name = FileName.parse(directory, file.getKey());
                if (name != null && !listedWorkerIds.contains(name.workerId) && seen.add(name)) {
                    calls.add(Map.entry(name, begin(name, file.getValue())));
                    finish(calls, FILES_AT_ONCE - 1);
                }
            }
            finish(calls, 0);
        } catch (StorageException e) {
            files.failed(directory, e);
        } finally {
            calls.forEach(call -> call.getValue().abandon());
        }
    }

    /** In order, so that all readers accept the same copies. */
    private Map<String, Long> names(String directory) throws IOException {
        String url = FileName.shuffleUrl(directory, files.shuffle.number());
        Callable<Map<String, Long>> list = () -> {
            try {
                return new TreeMap<>(files.storage.list(url));
            } catch (FileNotFoundException nothingSpilled) {
                return Map.of();
            }
        };
        return new Call<>(files.patience, list).await();
    }

    private Call<List<Batch>> begin(FileName name, long fileBytes) {
        FileTables tables = new FileTables(files.file(name), name, fileBytes, files.shuffle.scope());
        return new Call<>(files.patience, () -> {
            List<Batch> batches = new ArrayList<>();
            for (Ranges group : ranges) {
                batches.addAll(tables.list(group));
            }
            return batches;
        });
    }

    private void finish(Queue<Map.Entry<FileName, Call<List<Batch>>>> calls, int left) throws IOException {
        while (calls.size() > left) {
            Map.Entry<FileName, Call<List<Batch>>> call = calls.remove();
            try {
                call.getValue().await().forEach(consumer);
                failuresInARow = 0;
            } catch (StorageException e) {
                if (e.isSilence() || (!e.isAboutOneFile() && ++failuresInARow > FILES_AT_ONCE)) {
                    throw e;
                }
                files.failed(call.getKey(), e);
            }
        }
    }
}
