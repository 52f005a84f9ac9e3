package io.shuttle.flink.batch;

import io.shuttle.DataLostException;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;

/** The kind of failure for which Flink runs a producer again. */
public final class ResultLostException extends PartitionException {
    private static final long serialVersionUID = 1;

    ResultLostException(ResultPartitionID partition, DataLostException cause) {
        super("Shuttle has lost the output of " + partition + ", which Flink will compute again", partition, cause);
    }
}
