package io.shuttle.flink.testing;

import io.shuttle.testing.Poll;
import java.io.Serializable;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;

/** A place at which tasks in this JVM wait until the test lets them go. It also counts how many have come. */
public final class Hold implements Serializable {
    private static final long serialVersionUID = 1;
    private static final Map<UUID, State> STATES = new ConcurrentHashMap<>();

    private final UUID id = UUID.randomUUID();

    private record State(AtomicInteger arrivals, CountDownLatch open) {}

    private State state() {
        return STATES.computeIfAbsent(id, absent -> new State(new AtomicInteger(), new CountDownLatch(1)));
    }

    public void arrive() throws InterruptedException {
        state().arrivals.incrementAndGet();
        state().open.await();
    }

    public int arrivals() {
        return state().arrivals.get();
    }

    public void awaitArrivals(int count) {
        Poll.until(count + " tasks have come", () -> arrivals() >= count);
    }

    public Hold open() {
        state().open.countDown();
        return this;
    }

    public boolean isOpen() {
        return state().open.getCount() == 0;
    }

    /** Holds each task before it reads anything. */
    public RichMapFunction<byte[], byte[]> atStart() {
        return new RichMapFunction<>() {
            private static final long serialVersionUID = 1;

            @Override
            public void open(OpenContext context) throws InterruptedException {
                arrive();
            }

            @Override
            public byte[] map(byte[] record) {
                return record;
            }
        };
    }
}
