package io.shuttle.read;

import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Ranges;
import io.shuttle.storage.DirectListing;
import io.shuttle.storage.SharedFiles;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** One search for batches, through workers and shared storage. It stops as soon as its caller has what it wants. */
final class Search {
    private static final long STORAGE_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    // Any worker can list a directory for a reader. The second is for when the first cannot read it either.
    private static final int HELPERS_PER_DIRECTORY = 2;

    private final Sources sources;
    private final BooleanSupplier done;
    private final WorkerListing workers;
    private final DirectListing direct;
    private final BitSet visited = new BitSet();
    private final List<Integer> outOfReach = new ArrayList<>();
    private long lastStorageNanos;

    Search(Sources sources, List<Ranges> ranges, Consumer<Batch> consumer, BooleanSupplier done) {
        this.sources = sources;
        this.done = done;
        this.workers = new WorkerListing(sources, ranges, consumer);
        this.direct = new DirectListing(sources.files, ranges, consumer);
    }

    void leaveOut(int worker) {
        visited.set(worker);
    }

    /** Lists at a worker even if it has just failed, as a task in another JVM would. */
    void insistOn(int worker) throws IOException {
        visited.set(worker);
        if (!workers.tryList(worker, false)) {
            outOfReach.add(worker);
        }
    }

    /** Lists at a worker, or puts it off if it is out of reach or has just been. */
    void visit(int worker) throws IOException {
        if (!visited.get(worker)) {
            if (sources.links.to(worker).shouldAvoid()) {
                visited.set(worker);
                outOfReach.add(worker);
            } else {
                insistOn(worker);
            }
        }
    }

    /** Looks once in every place, in the order in which writers go on from this home. */
    void lookEverywhere(int home) throws IOException {
        visitAll(home);
        if (done.getAsBoolean()) {
            return;
        }
        int onTheList = sources.shuffle.workerCount();
        sources.roster.addMembers();
        // What a stopped worker had is on shared storage, which takes less to ask than a large cluster does.
        if (sources.roster.size() > onTheList && workers.directories.size() < onTheList) {
            lookAtStorage();
        }
        visitAll(home);
        lookAtStorage();
    }

    private void visitAll(int home) throws IOException {
        for (int steps = 0; steps < sources.roster.size() && !done.getAsBoolean(); steps++) {
            visit(sources.roster.after(home, steps));
        }
    }

    /** Tries the workers that were put off, and waits up to this long for them. A stopping worker leaves files. */
    void awaitWorkers(long waitNanos) throws IOException {
        long start = System.nanoTime();
        for (int round = 0; !outOfReach.isEmpty() && !done.getAsBoolean(); round++) {
            if (round > 0) {
                sources.patience.pause(round);
            }
            retryWorkers(System.nanoTime() - start >= waitNanos);
            if (outOfReach.isEmpty() || System.nanoTime() - lastStorageNanos >= STORAGE_INTERVAL_NANOS) {
                // A member that is new since the search began may have the data, or reach it.
                sources.roster.addMembers();
                visitAll(0);
                lookAtStorage();
            }
        }
        // A worker that has been listed leaves out the files that it cannot read.
        for (String directory : sources.shuffle.cluster().directories()) {
            listDirectly(directory, Set.of());
        }
    }

    private void retryWorkers(boolean lastTime) throws IOException {
        for (Iterator<Integer> waiting = outOfReach.iterator(); waiting.hasNext() && !done.getAsBoolean(); ) {
            int worker = waiting.next();
            boolean listed = workers.tryList(worker, false);
            if (listed
                    || lastTime
                    || !sources.roster.isExpected(worker)
                    || sources.links.to(worker).isGone()) {
                waiting.remove();
            }
        }
    }

    private void lookAtStorage() throws IOException {
        SharedFiles files = sources.files;
        for (String directory : sources.shuffle.cluster().directories()) {
            boolean directFirst = files.mayList(directory) && !files.shouldAvoid(directory);
            if (directFirst) {
                listDirectly(directory, workers.workerIds);
            }
            if ((!directFirst || files.hasFailed()) && !listThroughWorkers(directory)) {
                listDirectly(directory, workers.workerIds);
            }
        }
        lastStorageNanos = System.nanoTime();
    }

    private void listDirectly(String directory, Set<Long> skippedWorkerIds) throws IOException {
        if (sources.files.mayList(directory) && !done.getAsBoolean()) {
            direct.list(directory, skippedWorkerIds);
        }
    }

    /** Returns false if no worker in reach could. */
    private boolean listThroughWorkers(String directory) throws IOException {
        int helpers = 0;
        for (int worker : new ArrayList<>(workers.directories.keySet())) {
            boolean wanted = helpers < HELPERS_PER_DIRECTORY && !done.getAsBoolean();
            if (wanted && workers.directories.get(worker).equals(directory) && workers.tryList(worker, true)) {
                helpers++;
            }
        }
        return helpers > 0;
    }
}
