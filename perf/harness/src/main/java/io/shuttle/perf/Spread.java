package io.shuttle.perf;

import java.util.stream.DoubleStream;

/** The middle and the ends of one or more measurements. */
record Spread(double median, double minimum, double maximum) {
    static Spread of(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        int last = sorted.length - 1;
        double median = (sorted[last / 2] + sorted[(last + 1) / 2]) / 2;
        return new Spread(median, sorted[0], sorted[last]);
    }
}
