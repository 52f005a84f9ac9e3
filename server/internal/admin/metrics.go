package admin

import (
	"math"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/server/status"
)

// Snapshot is all that the metrics report.
type Snapshot struct {
	store.Stats
	Pressure          status.Pressure
	State             status.State
	Connections       int64
	ConnectionLimit   int
	FailedConnections uint64
}

type metric struct {
	name  string
	value float64
	help  string
}

// metrics lists every metric with no label. Those whose names end in _total are counters, and the rest gauges.
func (s Snapshot) metrics() []metric {
	return []metric{
		{"pushed_bytes_total", float64(s.PushedBytes), "Payload bytes that were stored and acknowledged."},
		{"fetched_bytes_total", float64(s.FetchedBytes), "Payload bytes that readers fetched."},
		{"spilled_bytes_total", float64(s.SpilledBytes), "Bytes of completed spill files."},
		{"sorted_bytes_total", float64(s.SortedBytes), "Bytes of keyed records that were sorted."},
		{"unsorted_bytes_total", float64(s.UnsortedBytes), "Bytes of keyed records left raw, for readers to sort."},
		{"failed_sorts_total", float64(s.FailedSorts), "Runs left raw because their records were malformed."},
		{"memory_used_bytes", float64(s.Memory.Buffered + s.Memory.Cached), "Memory that holds shuffles or the cache."},
		{"memory_cached_bytes", float64(s.Memory.Cached), "The cache's part of the memory in use."},
		{"memory_capacity_bytes", float64(s.Memory.Capacity), "The memory budget, less the reserves."},
		{"cache_hits_total", float64(s.CacheHits), "Page reads of spill files that the cache served."},
		{"cache_misses_total", float64(s.CacheMisses), "Page reads of spill files that went to storage."},
		{"spill_files", float64(s.Files), "Spill files in use."},
		{"spill_file_bytes", float64(s.FileBytes), "Size of the spill files in use."},
		{"spill_errors_total", float64(s.SpillErrors), "Spills that failed, leaving their data in memory."},
		{"damaged_files_total", float64(s.DamagedFiles), "Spill files given up as unreadable."},
		{"busy_pushes_total", float64(s.BusyPushes), "Pushes turned away for lack of memory."},
		{"spill_backlog_bytes", float64(s.Pressure.SpillBacklogBytes), "Memory that must be spilled before spilling stops."},
		{"sort_backlog_bytes", float64(s.Pressure.SortBacklogBytes), "Keyed records that no sorter has taken yet."},
		{"connection_limit", float64(s.ConnectionLimit), "The most client connections that the worker takes."},
		{"applications", float64(s.Applications), "Applications that hold a lease."},
		{"shuffles", float64(s.Shuffles), "Shuffles that the worker holds."},
		{"live_outputs", float64(s.LiveOutputs), "Outputs of running tasks that are carried as live streams."},
		{"connections", float64(s.Connections), "Open client connections."},
		{"failed_connections_total", float64(s.FailedConnections), "Connections ended for a bad frame or a limit."},
	}
}

// Metrics is a worker's [prometheus.Collector]. No label has a user's text, and none grows with use.
type Metrics struct {
	version   string
	snapshot  func() Snapshot
	durations *prometheus.HistogramVec
	// byKind spares each request a search for its histogram.
	byKind [math.MaxUint8 + 1]prometheus.Observer
}

// NewMetrics calls snapshot at each scrape.
func NewMetrics(version string, snapshot func() Snapshot) *Metrics {
	m := &Metrics{version: version, snapshot: snapshot}
	m.durations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "shuttle_request_duration_seconds",
		Help: "Time from a request's first byte to the end of its reply.",
		Buckets: []float64{
			25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30,
		},
	}, []string{"kind"})
	other := m.durations.WithLabelValues("other")
	for kind := range m.byKind {
		m.byKind[kind] = other
	}
	for kind, name := range map[protocol.Kind]string{
		protocol.KindLease: "lease", protocol.KindPush: "push", protocol.KindList: "list", protocol.KindFetch: "fetch",
		protocol.KindAppend: "append",
	} {
		m.byKind[kind] = m.durations.WithLabelValues(name)
	}
	return m
}

// Observe counts a request. It never waits, and allocates nothing.
func (m *Metrics) Observe(kind protocol.Kind, took time.Duration) {
	m.byKind[kind].Observe(took.Seconds())
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(m, descriptions)
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(samples chan<- prometheus.Metric) {
	snapshot := m.snapshot()
	for _, metric := range snapshot.metrics() {
		samples <- metric.sample(nil)
	}
	memory := snapshot.Pressure.Memory
	for state, bytes := range map[string]int{
		"open": memory.Open, "sealed": memory.Sealed, "sorted": memory.Sorted, "spilling": memory.Spilling,
		"live": memory.Live, "cached": memory.Cached, "free": memory.Free,
	} {
		part := metric{"memory_state_bytes", float64(bytes), "The memory's capacity, divided by state."}
		samples <- part.sample(prometheus.Labels{"state": state})
	}
	for _, state := range []status.State{status.Ready, status.Draining, status.Full, status.Duplicate} {
		current := metric{name: "state", help: "1 for the worker's state, and 0 for the others."}
		if state == snapshot.State {
			current.value = 1
		}
		samples <- current.sample(prometheus.Labels{"state": string(state)})
	}
	samples <- metric{"build_info", 1, "The worker's version."}.sample(prometheus.Labels{"version": m.version})
	m.durations.Collect(samples)
}

func (m metric) sample(labels prometheus.Labels) prometheus.Metric {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(m.name, "_total") {
		kind = prometheus.CounterValue
	}
	return prometheus.MustNewConstMetric(prometheus.NewDesc("shuttle_"+m.name, m.help, nil, labels), kind, m.value)
}
