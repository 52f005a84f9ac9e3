package io.shuttle.flink.batch;

import io.shuttle.Shuffle;
import io.shuttle.ShuttleException;
import io.shuttle.protocol.Description;
import io.shuttle.read.Census;
import io.shuttle.transport.Patience;
import io.shuttle.transport.Transport;
import io.shuttle.write.Attempt;
import io.shuttle.write.BatchWriter;
import io.shuttle.write.WriteListener;
import java.io.IOException;
import java.io.Serializable;
import java.util.Set;

/**
 * How a job's consumers tell its master of lost data, which Flink gives them no way to do.
 *
 * <p>Flink recomputes one producer for each failed consumer, unless the master has disowned the others first. So a
 * consumer reports the loss, and waits for the answer before it fails. A report and its answer are each an empty batch
 * in a shuffle of their own, written under the number of the attempt that is lost.
 */
public final class LossReports implements Serializable {
    private static final long serialVersionUID = 1;
    private static final int REPORTS = 0;
    private static final int ANSWERS = 1;

    public final Shuffle shuffle;

    public LossReports(Shuffle shuffle) {
        this.shuffle = shuffle;
    }

    /** Returns when the master has answered. */
    void report(Transport transport, Patience patience, long attempt) throws IOException {
        write(transport, patience, REPORTS, attempt);
        long start = System.nanoTime();
        for (int looks = 0; !read(transport, patience, ANSWERS).contains(attempt); looks++) {
            if (System.nanoTime() - start > patience.workerNanos()) {
                throw new ShuttleException("The JobManager did not answer the report of this loss");
            }
            patience.pause(looks);
        }
    }

    /** The attempts whose reports await an answer. A worker that has lost an answer has it given again. */
    public Set<Long> unanswered(Transport transport, Patience patience) throws IOException {
        Set<Long> attempts = read(transport, patience, REPORTS);
        if (!attempts.isEmpty()) {
            attempts.removeAll(read(transport, patience, ANSWERS));
        }
        return attempts;
    }

    public void answer(Transport transport, Patience patience, long attempt) throws IOException {
        write(transport, patience, ANSWERS, attempt);
    }

    private Set<Long> read(Transport transport, Patience patience, int partition) throws IOException {
        return Census.attempts(transport, shuffle, patience, partition);
    }

    private void write(Transport transport, Patience patience, int partition, long attempt) throws IOException {
        Attempt author = new Attempt(attempt, 0, partition + 1);
        try (BatchWriter writer = new BatchWriter(transport, shuffle, patience, author, false, WriteListener.NONE)) {
            writer.write(partition, new byte[0], 0, 0, Description.LAST, 0);
            writer.finish();
        }
    }
}
