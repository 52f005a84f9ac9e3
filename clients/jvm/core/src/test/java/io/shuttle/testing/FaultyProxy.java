package io.shuttle.testing;

import io.shuttle.transport.WorkerAddress;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Stands on loopback in front of a worker, and lets a test see and spoil each frame. */
public final class FaultyProxy implements AutoCloseable {
    private final ServerSocket listener = TestWorker.listenOnFreePort();
    private final Queue<Socket> sockets = new ConcurrentLinkedQueue<>();
    private final Queue<Consumer<Frame>> rules = new ConcurrentLinkedQueue<>();
    private final int workerPort;

    public FaultyProxy(TestWorker worker) throws IOException {
        workerPort = worker.port();
        inBackground(this::accept);
    }

    public WorkerAddress address() {
        return WorkerAddress.parse("127.0.0.1:" + listener.getLocalPort());
    }

    /** Applies the fault to the first {@code times} frames that match. Returns the number of all that match. */
    public AtomicInteger spoil(int times, Predicate<Frame> match, Consumer<Frame> fault) {
        AtomicInteger matches = new AtomicInteger();
        rules.add(frame -> {
            if (match.test(frame) && matches.getAndIncrement() < times) {
                fault.accept(frame);
            }
        });
        return matches;
    }

    public AtomicInteger spoilAll(Predicate<Frame> match, Consumer<Frame> fault) {
        return spoil(Integer.MAX_VALUE, match, fault);
    }

    public AtomicInteger count(Predicate<Frame> match) {
        return spoilAll(match, frame -> {});
    }

    public void heal() {
        rules.clear();
    }

    public void cutAllConnections() throws IOException {
        for (Socket socket = sockets.poll(); socket != null; socket = sockets.poll()) {
            socket.close();
        }
    }

    private void accept() throws IOException {
        while (true) {
            Socket client = listener.accept();
            sockets.add(client);
            inBackground(() -> serve(client));
        }
    }

    private void serve(Socket client) throws IOException {
        try (client;
                Socket worker = new Socket("127.0.0.1", workerPort)) {
            inBackground(() -> {
                try (client) {
                    forward(client, worker, false);
                } finally {
                    worker.shutdownOutput();
                }
            });
            forward(worker, client, true);
        }
    }

    private void forward(Socket from, Socket to, boolean replies) throws IOException {
        to.setTcpNoDelay(true);
        DataInputStream input = new DataInputStream(new BufferedInputStream(from.getInputStream()));
        Frame frame;
        do {
            frame = new Frame(input, replies);
            for (Consumer<Frame> rule : rules) {
                rule.accept(frame);
            }
            to.getOutputStream().write(frame.bytes);
        } while (!frame.cutsConnection);
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (IOException closed) {
                // Each of the proxy's loops ends when one of its sockets is closed.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cutAllConnections();
    }

    private interface Work {
        void run() throws IOException;
    }
}
