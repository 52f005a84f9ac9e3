package io.shuttle.perf;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

class WorkerTest {
    private static final String METRICS = """
      # HELP bytes Not a value: 1
      bytes{tier="local disk"} 1.5e+09
      bytes{tier="memory"} 2
      bytes_total 100
      """;

    @Test
    void metricIsSummedOverLabelsAndMatchedByItsWholeName() {
        assertEquals(1_500_000_002L, Worker.sum(METRICS, "bytes"));
        assertEquals(100, Worker.sum(METRICS, "bytes_total"));
    }

    @Test
    void missingMetricIsNotZero() {
        assertThrows(Failure.class, () -> Worker.sum(METRICS, "byte"));
    }
}
