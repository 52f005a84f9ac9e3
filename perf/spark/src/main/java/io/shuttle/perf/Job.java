package io.shuttle.perf;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleFunction;

/**
 * Queries, and the conditions under which every contender runs them.
 *
 * @param workerMemory the worker's, unless the user asks otherwise
 * @param tables null if the queries make their own rows
 * @param rounds what is run unless the user asks otherwise
 * @param queriesAtScale the queries for a given scale, where 1 is the job's full size
 */
record Job(
        String name,
        int heapGibibytes,
        String workerMemory,
        Map<String, String> settings,
        DoubleFunction<Tables> tables,
        Rounds rounds,
        DoubleFunction<List<Query>> queriesAtScale) {

    /** With Spark's default settings, and the worker's. */
    Job(String name, int heapGibibytes, Rounds rounds, DoubleFunction<List<Query>> queriesAtScale) {
        this(name, heapGibibytes, "4GiB", Map.of(), null, rounds, queriesAtScale);
    }

    Job with(Map<String, String> moreSettings) {
        Map<String, String> all = new HashMap<>(settings);
        all.putAll(moreSettings);
        return new Job(name, heapGibibytes, workerMemory, Map.copyOf(all), tables, rounds, queriesAtScale);
    }

    Job onWorkerOf(String memory) {
        return new Job(name, heapGibibytes, memory, settings, tables, rounds, queriesAtScale);
    }

    Job reading(DoubleFunction<Tables> tablesAtScale) {
        return new Job(name, heapGibibytes, workerMemory, settings, tablesAtScale, rounds, queriesAtScale);
    }

    /** Leaves only the queries with these names, or all if there are none. */
    Job only(List<String> names) {
        DoubleFunction<List<Query>> chosen = scale -> {
            List<Query> all = queriesAtScale.apply(scale);
            return names.stream()
                    .map(each -> Names.find(each, all, Query::name))
                    .toList();
        };
        return names.isEmpty() ? this : new Job(name, heapGibibytes, workerMemory, settings, tables, rounds, chosen);
    }
}
