package io.shuttle.read;

import io.shuttle.protocol.Run;
import io.shuttle.storage.SharedFiles;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Decides whether a run is read from its file or from its worker, given what has failed in this read. */
final class Routes {
    // For less than this, opening a file costs more than the worker's help does.
    private static final long MIN_DIRECT_BYTES = 64 << 10;

    private final SharedFiles files;
    private final Ledger ledger;
    private final BitSet failedWorkers = new BitSet();

    // Each is a run, and a worker that cannot serve it.
    private final Set<List<?>> lost = new HashSet<>();

    Routes(SharedFiles files, Ledger ledger) {
        this.files = files;
        this.ledger = ledger;
    }

    boolean isDirect(Run run) {
        if (run.worker() == Run.NO_WORKER) {
            return true;
        }
        if (!files.mayRead(run)) {
            return false;
        }
        boolean worthIt = ledger.wantedBytes(run) >= MIN_DIRECT_BYTES
                && !files.shouldAvoid(run.location().directory());
        return worthIt || failedWorkers.get(run.worker()) || isLostAtItsWorker(run);
    }

    /** Whether there is a way to the run that has not failed, and does not lead through this worker. */
    boolean canReach(Run run, int workerToAvoid) {
        int worker = run.worker();
        return files.mayRead(run) || (worker != Run.NO_WORKER && worker != workerToAvoid && !isLostAtItsWorker(run));
    }

    void workerFailed(int worker) {
        failedWorkers.set(worker);
    }

    void lostAtItsWorker(Run run) {
        lost.add(List.of(run, run.worker()));
    }

    private boolean isLostAtItsWorker(Run run) {
        return !lost.isEmpty() && lost.contains(List.of(run, run.worker()));
    }
}
