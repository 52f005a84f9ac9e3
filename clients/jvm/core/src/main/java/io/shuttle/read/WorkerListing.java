package io.shuttle.read;

import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Batch;
import io.shuttle.protocol.Bytes;
import io.shuttle.protocol.Kind;
import io.shuttle.protocol.ProtocolException;
import io.shuttle.protocol.Ranges;
import io.shuttle.protocol.Reply;
import io.shuttle.protocol.Requests;
import io.shuttle.protocol.Scope;
import io.shuttle.protocol.Status;
import io.shuttle.protocol.Tables;
import io.shuttle.transport.Connection;
import io.shuttle.transport.Links;
import io.shuttle.transport.Patience;
import io.shuttle.transport.WorkerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Lists a shuffle's runs at workers, and keeps who has been listed. */
final class WorkerListing {
    /** The workers that have listed all they have, in that order, each with its directory on shared storage. */
    final Map<Integer, String> directories = new LinkedHashMap<>();

    final Set<Long> workerIds = new HashSet<>();

    private final Shuffle shuffle;
    private final Scope scope;
    private final Patience patience;
    private final Links links;
    private final List<Ranges> ranges;
    private final Consumer<Batch> consumer;

    WorkerListing(Sources sources, List<Ranges> ranges, Consumer<Batch> consumer) {
        this.shuffle = sources.shuffle;
        this.scope = shuffle.scope();
        this.patience = sources.patience;
        this.links = sources.links;
        this.ranges = ranges;
        this.consumer = consumer;
    }

    /** Passes on what one worker has in the ranges, some of it perhaps twice. Returns false on failure. */
    boolean tryList(int worker, boolean shared) throws IOException {
        try {
            return links.to(worker).exchange(connection -> list(connection, worker, shared));
        } catch (WorkerException e) {
            // The link has kept the error, for the message if the data turns out to be lost.
            return false;
        }
    }

    private boolean list(Connection connection, int worker, boolean shared) throws IOException {
        shuffle.cluster().noteDirectory(connection.directory());
        boolean whole = true;
        for (Ranges group : ranges) {
            whole &= listGroup(connection, worker, group, shared);
        }
        if (whole) {
            directories.put(worker, connection.directory());
            workerIds.add(connection.workerId());
        }
        return true;
    }

    /** Returns false if the worker cannot read some of what it has. */
    private boolean listGroup(Connection connection, int worker, Ranges group, boolean shared) throws IOException {
        long cursor = 0;
        do {
            Reply reply = requestPage(connection, Requests.list(shuffle.number(), group, cursor, shared));
            if (reply.status() == Status.MISSING) {
                links.to(worker).noteError(reply.refusal());
                return false;
            }
            if (reply.status() != Status.OK) {
                throw new WorkerException(reply.refusal());
            }
            receiveTables(connection, reply, worker);
            cursor = reply.cursor();
        } while (cursor != 0);
        return true;
    }

    private void receiveTables(Connection connection, Reply reply, int worker) throws IOException {
        ByteBuffer tables = Bytes.allocate(reply.dataBytes());
        connection.receiveData(tables);
        try {
            Tables.decode(tables, reply.locations(connection.directory()), scope, worker, consumer);
        } catch (ProtocolException e) {
            throw new WorkerException(e);
        }
    }

    /** A busy worker has lost nothing, so running out of time here is an ordinary failure. */
    private Reply requestPage(Connection connection, ByteBuffer request) throws IOException {
        long start = System.nanoTime();
        while (true) {
            patience.checkCancelled();
            connection.send(Kind.LIST, request.duplicate());
            Reply reply = connection.receive();
            if (reply.status() != Status.BUSY) {
                return reply;
            }
            if (System.nanoTime() - start > patience.timeoutNanos()) {
                throw new ShuttleException(
                        "A Shuttle worker could not list " + shuffle + " for " + patience + ": " + reply.refusal());
            }
        }
    }
}
