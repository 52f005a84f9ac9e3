package io.shuttle.write;

import io.shuttle.protocol.Push;
import java.util.ArrayList;
import java.util.List;

/** One copy of a push, on its way to a worker that has no other copy of it. */
final class Delivery {
    final Push push;
    final int home;

    /** How far it has gone from its home, in the roster's order, and the worker that it has come to. */
    int steps;

    int worker;
    long workerId;
    int failures;
    State state = State.UNSENT;

    // All the copies of the push, this one too.
    private final List<Delivery> copies;

    enum State {
        UNSENT,
        SENT,
        ACKNOWLEDGED
    }

    private Delivery(Push push, int home, List<Delivery> copies) {
        this.push = push;
        this.home = home;
        this.worker = home;
        this.copies = copies;
    }

    static List<Delivery> of(Push push, int home, int replicas) {
        List<Delivery> copies = new ArrayList<>(replicas);
        while (copies.size() < replicas) {
            copies.add(new Delivery(push, home, copies));
        }
        return copies;
    }

    boolean isOnTheWireTo(int index) {
        return state == State.SENT && worker == index;
    }

    boolean hasCopyAt(int index) {
        return copies.stream().anyMatch(copy -> copy.state != State.UNSENT && copy.worker == index);
    }

    /** One worker can have several addresses, and only its id tells. */
    boolean hasCopyAtId(long id) {
        return copies.stream().anyMatch(copy -> copy.state != State.UNSENT && copy.workerId == id);
    }

    boolean allCopiesAreAcknowledged() {
        return copies.stream().allMatch(copy -> copy.state == State.ACKNOWLEDGED);
    }
}
