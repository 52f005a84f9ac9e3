package server

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/procfs"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/internal/workertest"
)

// hugeBudget is more than the Go runtime ever maps here, so that an arena stands out.
const hugeBudget = 1 << 30

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(open)
}

func hugeMappings(t *testing.T) (count int) {
	self, err := procfs.Self()
	require.NoError(t, err)
	mappings, err := self.ProcMaps()
	require.NoError(t, err)
	for _, mapping := range mappings {
		if mapping.Perms.Write && mapping.EndAddr-mapping.StartAddr >= hugeBudget {
			count++
		}
	}
	return count
}

func TestCloseLeaksNoGoroutineDescriptorOrMapping(t *testing.T) {
	// Finalizers would hide a forgotten descriptor.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	// The runtime opens its poller on first use, for good.
	require.NoError(t, start(t, testConfig(t)).Close())
	goroutines, files, mapped := runtime.NumGoroutine(), descriptors(t), hugeMappings(t)

	config := testConfig(t)
	config.MemoryBytes = hugeBudget
	config.Listen = append(config.Listen, "unix:"+t.TempDir()+"/socket")
	encrypted := testConfig(t)
	encrypted.TLS = workertest.NewCertificate(t, "127.0.0.1", 24*time.Hour).Worker
	roomy, small := start(t, config), start(t, encrypted)
	require.Equal(t, mapped+1, hugeMappings(t))
	var peers []interface{ Close() error }
	for _, worker := range []*Server{roomy, small} {
		peers = append(peers, roundTrip(t, worker, "", 20, 10))
		// One peer is half-way through a frame, and another waits for a long profile.
		for address, text := range map[string]string{
			worker.Addresses()[0]: "half",
			worker.HTTPAddress():  "GET /debug/pprof/profile?seconds=200 HTTP/1.1\r\nHost: localhost\r\n\r\n",
		} {
			peer, err := net.Dial("tcp", address)
			require.NoError(t, err)
			_, err = peer.Write([]byte(text))
			require.NoError(t, err)
			peers = append(peers, peer)
		}
		get(t, worker, "", "/api/status")
		require.NoError(t, worker.Close())
	}
	require.Positive(t, small.Status().SpillFiles)
	require.ErrorIs(t, roomy.Drain(context.Background()), errClosed)
	for _, peer := range peers {
		require.NoError(t, peer.Close())
	}

	// A start that fails at its last step undoes all the others.
	config.HTTP = "no address"
	_, err := Start(config)
	require.ErrorContains(t, err, "cannot serve HTTP")

	require.Equal(t, mapped, hugeMappings(t))
	workertest.Await(t, "all descriptors are closed", func() bool { return descriptors(t) <= files })
	workertest.Await(t, "all goroutines have ended", func() bool { return runtime.NumGoroutine() <= goroutines })
}

func TestWorkersInOneProcessKeepToTheirOwnLoggersAndSeries(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	pushedByListener := func() map[string]float64 {
		families, err := registry.Gather()
		require.NoError(t, err)
		pushed := make(map[string]float64)
		for _, family := range families {
			for _, series := range family.GetMetric() {
				if family.GetName() == "shuttle_pushed_bytes_total" {
					pushed[series.GetLabel()[0].GetValue()] = series.GetCounter().GetValue()
				}
			}
		}
		return pushed
	}
	var logs [2]bytes.Buffer
	var workers [2]*Server
	names := []string{"first job", "second job"}
	for index := range workers {
		config := testConfig(t)
		config.Metrics = registry
		config.Logger = zerolog.New(zerolog.SyncWriter(&logs[index]))
		workers[index] = start(t, config)
	}
	for index, worker := range workers {
		require.NoError(t, roundTrip(t, worker, names[index], index+1).Close())
	}
	first, second := workers[0].Addresses()[0], workers[1].Addresses()[0]
	require.Equal(t, map[string]float64{first: 1 << 20, second: 2 << 20}, pushedByListener())
	require.NoError(t, workers[0].Close())
	require.Equal(t, map[string]float64{second: 2 << 20}, pushedByListener())
	require.NoError(t, workers[1].Close())
	for index := range logs {
		require.Contains(t, logs[index].String(), names[index])
		require.NotContains(t, logs[index].String(), names[1-index])
	}

	families, err := prometheus.DefaultGatherer.Gather()
	require.NoError(t, err)
	for _, family := range families {
		require.False(t, strings.HasPrefix(family.GetName(), "shuttle_"))
	}
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/pprof/", nil))
	require.Empty(t, pattern)
}
