package io.shuttle.perf.chaos;

import java.util.Collection;

/** Spark or Flink, with one application at a time. Starting one stops the one before. */
interface Engine {
    Collection<String> jobs();

    /** Starts an application on the engine's own shuffle. */
    void startStock() throws Exception;

    void start(String workers, int replicas) throws Exception;

    /** Runs a job, and has its shuffles dropped. */
    Digest run(String job) throws Exception;

    /** How many times the last job ran a task again. */
    int reruns() throws Exception;
}
