package admin

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shuttle-rss/shuttle/server/internal/store"
)

// Snapshot is all that the metrics report.
type Snapshot struct {
	store.Stats
	Connections       int64
	FailedConnections uint64
}

type metric struct {
	name  string
	value float64
	help  string
}

// metrics lists every metric. Those whose names end in _total are counters, and the rest gauges.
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
		{"applications", float64(s.Applications), "Applications that hold a lease."},
		{"shuffles", float64(s.Shuffles), "Shuffles that the worker holds."},
		{"connections", float64(s.Connections), "Open client connections."},
		{"failed_connections_total", float64(s.FailedConnections), "Connections ended for a bad frame or a limit."},
	}
}

type collector func() Snapshot

func (c collector) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, descriptions)
}

func (c collector) Collect(samples chan<- prometheus.Metric) {
	for _, metric := range c().metrics() {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(metric.name, "_total") {
			kind = prometheus.CounterValue
		}
		description := prometheus.NewDesc("shuttle_"+metric.name, metric.help, nil, nil)
		samples <- prometheus.MustNewConstMetric(description, kind, metric.value)
	}
}
