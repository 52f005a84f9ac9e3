package io.shuttle.flink.master;

import java.lang.reflect.Field;
import org.apache.flink.runtime.jobmaster.JobMaster;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.JobShuffleContextImpl;

/**
 * Flink's context for a job holds the JobMaster itself, and not its gateway. So a call runs on the caller's thread, and
 * changes maps that the main thread uses with no lock.
 */
final class MainThread {
    private MainThread() {}

    /** A context that any thread may call. */
    static JobShuffleContext of(JobShuffleContext job) {
        try {
            Field field = JobShuffleContextImpl.class.getDeclaredField("jobMasterGateway");
            field.setAccessible(true);
            Object target = field.get(job);
            return target instanceof JobMaster
                    ? new JobShuffleContextImpl(job.getJobId(), ((JobMaster) target).getGateway())
                    : job;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot reach the JobMaster's main thread in this version of Flink", e);
        }
    }
}
