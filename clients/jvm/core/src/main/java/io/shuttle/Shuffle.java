package io.shuttle;

import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Token;
import io.shuttle.transport.WorkerAddress;
import java.io.Serializable;
import java.util.List;

/** All that a task needs in order to write or read one shuffle. It holds the application's private token. */
public final class Shuffle implements Serializable {
    private static final long serialVersionUID = 1;

    private final Token token;
    private final long number;
    private final WorkerAddress[] workers;

    /** The order of the workers places the partitions, so it must be the same for all writers and readers. */
    public Shuffle(Token token, long number, List<WorkerAddress> workers) {
        if (workers.isEmpty()) {
            throw new IllegalArgumentException("A shuffle needs at least one worker");
        }
        this.token = token;
        this.number = number;
        this.workers = workers.toArray(new WorkerAddress[0]);
    }

    public Token token() {
        return token;
    }

    public long number() {
        return number;
    }

    public Scope scope() {
        return new Scope(token.applicationId(), number);
    }

    public int workerCount() {
        return workers.length;
    }

    public WorkerAddress worker(int index) {
        return workers[index];
    }

    /** The index of the worker that writers try first for this partition. */
    public int home(int partition) {
        return partition % workers.length;
    }

    @Override
    public String toString() {
        return "shuffle " + number;
    }
}
