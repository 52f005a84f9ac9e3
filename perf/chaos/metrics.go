package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const scrapeLimit = time.Minute

// metrics are a worker's counters and gauges, each summed over its labels.
type metrics map[string]int64

func (l *life) metrics(ctx context.Context) (metrics, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, scrapeLimit,
		fmt.Errorf("%w: a worker gave no metrics in %v", errHang, scrapeLimit))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+l.http+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, err
	}
	all := make(metrics)
	for name, family := range families {
		for _, sample := range family.GetMetric() {
			all[name] += int64(sample.GetCounter().GetValue() + sample.GetGauge().GetValue())
		}
	}
	for _, name := range mustReturnToZero {
		if _, ok := all[name]; !ok {
			return nil, fmt.Errorf("a worker has no metric %s", name)
		}
	}
	return all, nil
}

// heldBytes is the data that a worker has, in memory and in files.
func (m metrics) heldBytes() int64 {
	return m["shuttle_memory_used_bytes"] - m["shuttle_memory_cached_bytes"] + m["shuttle_spill_file_bytes"]
}
