package io.shuttle.transport;

import java.io.InterruptedIOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The addresses that configured names resolve to. A name whose look-up fails or hangs keeps its last addresses. */
public final class Members {
    /** The most that a cluster may have. Addresses past that are left out. */
    public static final int MAX_MEMBERS = 4096;

    private static final Duration LOOK_UP_INTERVAL = Duration.ofSeconds(10);
    private static final long MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final ExecutorService LOOK_UPS = Threads.pool("shuttle-look-up", 8);
    private static final Logger LOG = LoggerFactory.getLogger(Members.class);

    private final Resolver resolver;
    private final Duration interval;
    private final Recent<WorkerAddress, Name> names = new Recent<>(MAX_MEMBERS);

    public Members() {
        this(Resolver.SYSTEM, LOOK_UP_INTERVAL);
    }

    public Members(Resolver resolver, Duration interval) {
        this.resolver = resolver;
        this.interval = interval;
    }

    /** For how long the result of a look-up is used. */
    public Duration interval() {
        return interval;
    }

    /** In the order of their names. The names that are due are looked up again, all at once. */
    public List<WorkerAddress> of(List<WorkerAddress> configured) throws InterruptedIOException {
        Map<WorkerAddress, Name> states = new HashMap<>();
        for (WorkerAddress name : configured) {
            if (!name.isLiteral()) {
                states.computeIfAbsent(name, this::state).lookUpIfDue();
            }
        }
        Set<WorkerAddress> members = new LinkedHashSet<>();
        for (WorkerAddress name : configured) {
            members.addAll(name.isLiteral() ? List.of(name) : states.get(name).await());
        }
        return members.stream().limit(MAX_MEMBERS).collect(Collectors.toList());
    }

    /** Whether the name has had an address at any look-up. */
    public boolean isKnown(WorkerAddress name) {
        return name.isLiteral() || !state(name).addresses.isEmpty();
    }

    private Name state(WorkerAddress name) {
        return names.get(name, () -> new Name(name));
    }

    private final class Name {
        private final WorkerAddress name;
        private volatile List<WorkerAddress> addresses = List.of();
        private volatile boolean failing;

        // Written under this.
        private volatile CountDownLatch done;
        private volatile long startNanos;

        Name(WorkerAddress name) {
            this.name = name;
        }

        synchronized void lookUpIfDue() {
            if (done == null || (done.getCount() == 0 && System.nanoTime() - startNanos >= interval.toNanos())) {
                startNanos = System.nanoTime();
                done = new CountDownLatch(1);
                LOOK_UPS.execute(this::lookUp);
            }
        }

        /** The wait counts from the start of the look-up, so one that hangs delays only its first callers. */
        List<WorkerAddress> await() throws InterruptedIOException {
            try {
                done.await(startNanos + MAX_WAIT_NANOS - System.nanoTime(), TimeUnit.NANOSECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("Interrupted while looking up " + name);
            }
            return addresses;
        }

        /** Sorted, since name servers shuffle their answers and all processes should search in one order. */
        private void lookUp() {
            try {
                addresses = Arrays.stream(resolver.resolve(name.host()))
                        .map(name::at)
                        .sorted(Comparator.comparing(WorkerAddress::toString))
                        .collect(Collectors.toList());
                failing = false;
            } catch (UnknownHostException e) {
                if (!failing) {
                    LOG.warn("Cannot look up {}, so its last {} addresses stay in use", name, addresses.size());
                }
                failing = true;
            } finally {
                done.countDown();
            }
        }
    }
}
