// Package workertest has what the tests of several packages need to watch a worker.
package workertest

import (
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// Metric reads one counter or gauge from the worker with the given HTTP address.
func Metric(t testing.TB, address, name string) int {
	t.Helper()
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(t, err)
	defer func() { require.NoError(t, response.Body.Close()) }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(t, err)
	require.Contains(t, families, name)
	sample := families[name].GetMetric()[0]
	return int(sample.GetCounter().GetValue() + sample.GetGauge().GetValue())
}

// Await polls a condition on the test's own goroutine, and fails the test if it takes a minute.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
