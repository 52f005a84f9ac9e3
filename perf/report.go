package perf

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// Report is the result of a run. What was not measured is left out.
type Report struct {
	// These three are the medians of the rounds.
	PushBytesPerSecond  float64 `json:"push_bytes_per_second,omitempty"`
	FetchBytesPerSecond float64 `json:"fetch_bytes_per_second,omitempty"`
	TCPBytesPerSecond   float64 `json:"tcp_bytes_per_second"`

	Rounds      int    `json:"rounds"`
	RoundBytes  int    `json:"round_bytes"`
	BatchBytes  int    `json:"batch_bytes"`
	Partitions  int    `json:"partitions"`
	Connections int    `json:"connections"`
	Compressed  bool   `json:"compressed"`
	Congestion  string `json:"congestion_control,omitempty"`

	// TCP's client is both the sender and the receiver.
	TCP   *Transfer `json:"tcp"`
	Push  *Transfer `json:"push,omitempty"`
	Fetch *Transfer `json:"fetch,omitempty"`
	// Sort is the whole of writing, sorting, merging and validating.
	Sort         *Transfer    `json:"sort,omitempty"`
	SortedShare  float64      `json:"share_sorted_by_workers,omitempty"`
	PushLatency  *Percentiles `json:"push_latency_seconds,omitempty"`
	FetchLatency *Percentiles `json:"fetch_latency_seconds,omitempty"`
}

// Transfer sums up the rounds of one kind. Bytes count before compression.
type Transfer struct {
	BytesPerSecond     Spread  `json:"bytes_per_second"`
	OfCeiling          Spread  `json:"share_of_tcp"`
	ClientSecondsPerGB float64 `json:"client_cpu_seconds_per_gb"`
	WorkerSecondsPerGB float64 `json:"worker_cpu_seconds_per_gb,omitempty"`
}

// Spread describes one value from each round.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

// Percentiles describes latencies, in seconds.
type Percentiles struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	P999  float64 `json:"p999"`
}

func (t *Transfer) median() float64 {
	if t == nil {
		return 0
	}
	return t.BytesPerSecond.Median
}

type namedTransfer struct {
	name string
	*Transfer
}

func (r *Report) transfers() (measured []namedTransfer) {
	all := []namedTransfer{{"plain TCP", r.TCP}, {"push", r.Push}, {"fetch", r.Fetch}, {"sort", r.Sort}}
	for _, transfer := range all {
		if transfer.Transfer != nil {
			measured = append(measured, transfer)
		}
	}
	return measured
}

func (r *Report) headline() string {
	var parts []string
	for _, transfer := range r.transfers() {
		parts = append(parts, fmt.Sprintf("%s %.2f", transfer.name, transfer.median()/1e9))
	}
	return strings.Join(parts, ", ") + " GB/s"
}

// String lays the report out for people.
func (r *Report) String() string {
	lines := []string{
		fmt.Sprintf("%d rounds of %s in batches of %s; partitions %d, connections %d, LZ4 %t, congestion control %q",
			r.Rounds, humanize.IBytes(uint64(r.RoundBytes)), humanize.IBytes(uint64(r.BatchBytes)),
			r.Partitions, r.Connections, r.Compressed, r.Congestion),
		"",
		"\tGB/s (min-max)\t% of TCP (min-max)\tclient CPU s/GB\tworker CPU s/GB",
	}
	for _, transfer := range r.transfers() {
		rate, share, workerCPU := transfer.BytesPerSecond, transfer.OfCeiling, "-"
		if transfer.WorkerSecondsPerGB > 0 {
			workerCPU = fmt.Sprintf("%.3f", transfer.WorkerSecondsPerGB)
		}
		lines = append(lines, fmt.Sprintf("%s\t%.2f (%.2f-%.2f)\t%.0f (%.0f-%.0f)\t%.3f\t%s", transfer.name,
			rate.Median/1e9, rate.Min/1e9, rate.Max/1e9, 100*share.Median, 100*share.Min, 100*share.Max,
			transfer.ClientSecondsPerGB, workerCPU))
	}
	if r.Sort != nil {
		lines = append(lines, "", fmt.Sprintf("The sort's output was valid; workers sorted %.0f%% of it.", 100*r.SortedShare))
	}
	if r.PushLatency != nil {
		lines = append(lines, "", "round trip, µs\tp50\tp90\tp99\tp99.9",
			r.PushLatency.row("push one batch"), r.FetchLatency.row("list and fetch it"))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	// Writing to a strings.Builder cannot fail.
	_, _ = fmt.Fprintln(table, strings.Join(lines, "\n"))
	_ = table.Flush()
	return text.String()
}

func (p *Percentiles) row(name string) string {
	return fmt.Sprintf("%s\t%.0f\t%.0f\t%.0f\t%.0f", name, p.P50*1e6, p.P90*1e6, p.P99*1e6, p.P999*1e6)
}
