package io.shuttle.perf;

/**
 * One bar of a plot. Every engine's report has a list of these, which is all that perf/plot reads.
 *
 * @param query empty for the whole job
 * @param ratio of the baseline's time to the contender's, over the rounds
 */
record SpeedUp(String job, double scale, String query, String contender, Spread ratio) {}
