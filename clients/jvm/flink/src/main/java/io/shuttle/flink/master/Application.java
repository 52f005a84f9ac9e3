package io.shuttle.flink.master;

import io.shuttle.Cluster;
import io.shuttle.Shuffle;
import io.shuttle.lease.JobLease;
import io.shuttle.protocol.Token;
import io.shuttle.transport.WorkerAddress;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.JobID;

/** A job as the workers know it: its token, its shuffles, and its lease at every worker that may have its data. */
final class Application {
    final JobLease lease;

    private final Workers workers;
    private final Token token;
    private final Cluster cluster;

    // Guarded by this. Writers go on to the other members when a shuffle's own workers fail them.
    private final Map<Long, Shuffle> shuffles = new HashMap<>();
    private List<WorkerAddress> members = List.of();
    private long nextNumber;

    Application(Workers workers, JobID job, Token token, Cluster cluster, long firstNumber) {
        this.workers = workers;
        this.token = token;
        this.cluster = cluster;
        this.nextNumber = firstNumber;
        this.lease = new JobLease(workers.transport, token, "Flink job " + job, cluster);
    }

    synchronized Shuffle place() {
        Shuffle shuffle = new Shuffle(token, nextNumber++, workers.choose(), workers.settings.replicas, cluster);
        keep(shuffle);
        return shuffle;
    }

    synchronized void keep(Shuffle shuffle) {
        shuffles.put(shuffle.number(), shuffle);
        updateLease();
    }

    synchronized void drop(Shuffle shuffle) {
        shuffles.remove(shuffle.number());
        lease.drop(shuffle.number());
    }

    synchronized void dropAllBut(Shuffle kept) {
        List.copyOf(shuffles.values()).stream()
                .filter(shuffle -> shuffle != kept)
                .forEach(this::drop);
    }

    /** May wait for a name to be looked up. */
    void followMembers() throws InterruptedIOException {
        List<WorkerAddress> current = workers.transport.members().of(workers.settings.workers);
        synchronized (this) {
            members = current;
            updateLease();
        }
    }

    private void updateLease() {
        Set<WorkerAddress> wanted = new HashSet<>(members);
        shuffles.values().forEach(shuffle -> wanted.addAll(shuffle.workers()));
        lease.keepAt(wanted);
    }
}
