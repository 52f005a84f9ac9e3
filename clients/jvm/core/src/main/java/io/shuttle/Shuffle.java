package io.shuttle;

import io.shuttle.protocol.Limits;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Token;
import io.shuttle.transport.WorkerAddress;
import java.io.Serializable;
import java.util.List;

/** All that a task needs in order to write or read one shuffle. It holds the application's private token. */
public final class Shuffle implements Serializable {
    public static final int MAX_REPLICAS = 3;

    private static final long serialVersionUID = 1;
    private static final int BATCHES_PER_TURN = 16;

    private final Token token;
    private final long number;
    private final WorkerAddress[] workers;
    private final int replicas;
    private final Cluster cluster;
    private final byte[] key;

    /** A shuffle with one copy of each batch, and no workers but these. */
    public Shuffle(Token token, long number, List<WorkerAddress> workers) {
        this(token, number, workers, 1, new Cluster(List.of()));
    }

    /** The order of the workers places the partitions, so it must be the same for all writers and readers. */
    public Shuffle(Token token, long number, List<WorkerAddress> workers, int replicas, Cluster cluster) {
        if (workers.isEmpty() || workers.size() > Limits.SHUFFLE_WORKERS) {
            throw new IllegalArgumentException(
                    "A shuffle has 1 to " + Limits.SHUFFLE_WORKERS + " workers, not " + workers.size());
        }
        if (replicas < 1 || replicas > MAX_REPLICAS) {
            throw new IllegalArgumentException("A shuffle has 1 to " + MAX_REPLICAS + " replicas, not " + replicas);
        }
        this.token = token;
        this.number = number;
        this.workers = workers.toArray(new WorkerAddress[0]);
        this.replicas = replicas;
        this.cluster = cluster;
        this.key = null;
    }

    private Shuffle(Shuffle plain, byte[] key) {
        this.token = plain.token;
        this.number = plain.number;
        this.workers = plain.workers;
        this.replicas = plain.replicas;
        this.cluster = plain.cluster;
        this.key = key.clone();
    }

    /** The same shuffle, for writers and readers that encrypt its batches. Workers cannot sort those. */
    public Shuffle encryptedWith(byte[] newKey) {
        return new Shuffle(this, newKey);
    }

    /** Null if the shuffle is not encrypted. */
    public BatchCipher newCipher() {
        return key == null ? null : new BatchCipher(key, token.applicationId(), number);
    }

    /** How many different workers must acknowledge each push. */
    public int replicas() {
        return replicas;
    }

    public Cluster cluster() {
        return cluster;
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

    public List<WorkerAddress> workers() {
        return List.of(workers);
    }

    /** The index of the worker that writers try first for this partition. */
    public int home(int partition) {
        return partition % workers.length;
    }

    /** Takes the place of the home for a batch of an oversized partition. */
    public int spreadHome(int partition, long attempt, int sequence) {
        return (int) Long.remainderUnsigned(partition + attempt + sequence / BATCHES_PER_TURN, workers.length);
    }

    @Override
    public String toString() {
        return "shuffle " + number;
    }
}
