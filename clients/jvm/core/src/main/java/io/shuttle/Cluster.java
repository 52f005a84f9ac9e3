package io.shuttle;

import io.shuttle.transport.WorkerAddress;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;

/** What tasks know of the workers beyond a shuffle's list. A serialized copy has the directories seen until then. */
public final class Cluster implements Serializable {
    private static final long serialVersionUID = 1;

    /** Workers that share storage name one directory, so there are more only while a cluster moves to another. */
    public static final int MAX_DIRECTORIES = 16;

    private final ArrayList<WorkerAddress> names;
    private final CopyOnWriteArraySet<String> directories = new CopyOnWriteArraySet<>();

    /** Each name stands for all the addresses that it resolves to. */
    public Cluster(List<WorkerAddress> names) {
        this.names = new ArrayList<>(names);
    }

    public List<WorkerAddress> names() {
        return Collections.unmodifiableList(names);
    }

    /** The secret URLs of the application's directories on shared storage. */
    public Set<String> directories() {
        return Collections.unmodifiableSet(directories);
    }

    /** Takes what a worker said in its Hello. */
    public void noteDirectory(String url) {
        if (!url.isEmpty() && directories.size() < MAX_DIRECTORIES) {
            directories.add(url);
        }
    }
}
