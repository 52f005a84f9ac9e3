package io.shuttle.storage;

import io.shuttle.transport.Patience;
import io.shuttle.transport.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A call to shared storage that has begun, on another thread. */
public final class Call<T> {
    /** What the names of the threads start with. */
    public static final String THREAD_NAME = "shuttle-storage";

    private static final ExecutorService THREADS = Threads.pool(THREAD_NAME, 64);

    private final Future<T> result;
    private final Patience patience;

    Call(Patience patience, Callable<T> work) {
        this.patience = patience;
        this.result = THREADS.submit(work);
    }

    /** Waits for as long as a worker may be silent. Failures are {@link StorageException}s; cancellation never is. */
    public T await() throws IOException {
        long start = System.nanoTime();
        try {
            // Looking comes after the clock, so that a long pause of this JVM is not taken for the storage's silence.
            for (boolean expired = false;
                    !isDoneSoon();
                    expired = System.nanoTime() - start >= patience.workerNanos()) {
                patience.checkCancelled();
                if (expired) {
                    long millis = TimeUnit.NANOSECONDS.toMillis(patience.workerNanos());
                    throw StorageException.silence(millis);
                }
            }
            return result.get();
        } catch (ExecutionException e) {
            throw failure(e.getCause());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for shared storage");
        } finally {
            result.cancel(true);
        }
    }

    private boolean isDoneSoon() throws ExecutionException, InterruptedException {
        try {
            result.get(Patience.CANCELLATION_CHECK_MILLIS, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException e) {
            return false;
        }
    }

    /** Running out of memory says nothing about the storage. */
    private static StorageException failure(Throwable cause) {
        if (cause instanceof VirtualMachineError) {
            throw (VirtualMachineError) cause;
        }
        return StorageException.of(cause);
    }

    /** A call that is running ends by itself: an interrupt could break a file that other calls use. */
    public void abandon() {
        result.cancel(false);
    }
}
