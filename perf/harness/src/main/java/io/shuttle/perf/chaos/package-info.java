/**
 * The engines' side of {@code make chaos}. The program in perf/chaos starts one JVM for each {@link
 * io.shuttle.perf.chaos.Engine}, and gives it {@link io.shuttle.perf.chaos.Commands}.
 */
package io.shuttle.perf.chaos;
