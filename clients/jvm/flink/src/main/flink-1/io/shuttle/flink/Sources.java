package io.shuttle.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** In Flink 1.20, a gate reads the same subpartitions of all its producers. */
final class Sources {
    private Sources() {}

    static List<Source> of(InputGateDeploymentDescriptor input) {
        List<Source> sources = new ArrayList<>();
        for (ShuffleDescriptor descriptor : input.getShuffleDescriptors()) {
            sources.add(new Source(descriptor, input.getConsumedSubpartitionIndexRange()));
        }
        return sources;
    }
}
