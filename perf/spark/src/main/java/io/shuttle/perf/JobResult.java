package io.shuttle.perf;

import java.util.List;
import java.util.Map;

/**
 * All that was measured of one job.
 *
 * @param workerPeakResidentBytes for each contender, over the whole job; 0 if it has no worker
 */
record JobResult(
        String name,
        int heapGibibytes,
        Map<String, String> settings,
        Rounds rounds,
        List<Long> workerPeakResidentBytes,
        List<QueryResult> queries) {}
