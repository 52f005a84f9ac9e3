package io.shuttle.flink;

import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** One producer of a gate, and those of its subpartitions that the gate reads. Each source gets one channel. */
public final class Source {
    public final ShuffleDescriptor descriptor;
    public final IndexRange subpartitions;

    Source(ShuffleDescriptor descriptor, IndexRange subpartitions) {
        this.descriptor = descriptor;
        this.subpartitions = subpartitions;
    }
}
