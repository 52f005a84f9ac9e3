package io.shuttle.perf;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * All that was measured of one job at one size.
 *
 * @param workerReadySeconds from the start of the worker's process to its first answer; 0 if there was none
 */
record JobResult(
        String name,
        double scale,
        int heapGibibytes,
        String workerMemory,
        double workerReadySeconds,
        Map<String, String> settings,
        Rounds rounds,
        List<QueryResult> queries) {

    /** Each query if there are several, and then the whole job under its own name. */
    List<QueryResult> queriesAndTotal() {
        List<QueryResult> all = new ArrayList<>(queries.size() > 1 ? queries : List.of());
        all.add(QueryResult.total(name, queries));
        return all;
    }

    List<SpeedUp> speedUps() {
        List<SpeedUp> speedUps = new ArrayList<>();
        for (QueryResult query : queriesAndTotal()) {
            String part = query.name().equals(name) ? "" : query.name();
            for (Series series :
                    query.contenders().subList(1, query.contenders().size())) {
                speedUps.add(new SpeedUp(name, scale, part, series.contender(), series.speedUpOver(query.baseline())));
            }
        }
        return speedUps;
    }
}
