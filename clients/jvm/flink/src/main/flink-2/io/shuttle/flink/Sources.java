package io.shuttle.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.IndexRange;

/** In Flink 2, a gate may read only some of the producers, and other subpartitions of each. */
final class Sources {
    private Sources() {}

    static List<Source> of(InputGateDeploymentDescriptor input) {
        List<Source> sources = new ArrayList<>();
        for (IndexRange producers : input.getConsumedShuffleDescriptorRanges()) {
            for (int producer = producers.getStartIndex(); producer <= producers.getEndIndex(); producer++) {
                sources.add(new Source(
                        input.getShuffleDescriptors()[producer], input.getConsumedSubpartitionRange(producer)));
            }
        }
        return sources;
    }
}
