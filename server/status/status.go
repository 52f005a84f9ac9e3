// Package status describes what a worker holds and does. Its types are the JSON of the status page
// and of "shuttle status".
//
// A worker goes on working while it is looked at, so figures that should add up may be a moment apart.
package status

import "time"

// The bounds on the size of a [Report] and of [Partitions].
const (
	MaxApplications = 200
	MaxShuffles     = 2000
	MaxBars         = 256
	MaxLargest      = 5
)

// Report is the state of one worker.
type Report struct {
	Host      string    `json:"host"`
	Addresses []string  `json:"addresses"`
	Version   string    `json:"version"`
	Started   time.Time `json:"started"`
	State     State     `json:"state"`
	// Now has the rates of the last few seconds.
	Now            Sample `json:"now"`
	Connections    int64  `json:"connections"`
	PushedBytes    uint64 `json:"pushed_bytes"`
	FetchedBytes   uint64 `json:"fetched_bytes"`
	SpillFiles     int64  `json:"spill_files"`
	SpillFileBytes int64  `json:"spill_file_bytes"`
	Contents
}

// State says whether a worker takes pushes, or why not.
type State string

// The states. Reads go on in all of them.
const (
	Ready    State = "ready"
	Draining State = "draining"
	// Full means that memory is short and no place to spill to works.
	Full State = "full"
	// Duplicate means that another worker with the same identity uses the same shared storage.
	Duplicate State = "duplicate"
)

// Sample is one point of the charts.
type Sample struct {
	UnixMilliseconds int64   `json:"unix_milliseconds"`
	PushRate         float64 `json:"push_bytes_per_second"`
	FetchRate        float64 `json:"fetch_bytes_per_second"`
	SortRate         float64 `json:"sort_bytes_per_second"`
	SpillRate        float64 `json:"spill_bytes_per_second"`
	Pressure
}

// Pressure is where the memory is, and the work that waits.
type Pressure struct {
	Memory Memory `json:"memory_bytes"`
	// SpillBacklogBytes must go to files before spilling stops.
	SpillBacklogBytes int `json:"spill_backlog_bytes"`
	// SortBacklogBytes are keyed records that no sorter has taken yet, uncompressed.
	SortBacklogBytes int `json:"sort_backlog_bytes"`
}

// Memory divides the budget, less the reserves, by state.
type Memory struct {
	// Open takes pushes, and Sealed takes no more.
	Open     int `json:"open"`
	Sealed   int `json:"sealed"`
	Sorted   int `json:"sorted"`
	Spilling int `json:"spilling"`
	// Live holds live streams.
	Live   int `json:"live"`
	Cached int `json:"cached"`
	Free   int `json:"free"`
}

// Held is the memory that cannot be taken back at once.
func (m Memory) Held() int {
	return m.Open + m.Sealed + m.Sorted + m.Spilling + m.Live
}

// Capacity is the sum of all states.
func (m Memory) Capacity() int {
	return m.Held() + m.Cached + m.Free
}

// Contents has the largest applications and shuffles, largest first, and counts all of them.
type Contents struct {
	ApplicationCount int           `json:"application_count"`
	ShuffleCount     int           `json:"shuffle_count"`
	Applications     []Application `json:"applications"`
}

// Size is how much of something a worker has in each tier.
type Size struct {
	MemoryBytes  int64 `json:"memory_bytes"`
	SpilledBytes int64 `json:"spilled_bytes"`
}

// Bytes is the sum of the tiers.
func (s Size) Bytes() int64 {
	return s.MemoryBytes + s.SpilledBytes
}

// Plus adds tier to tier.
func (s Size) Plus(other Size) Size {
	return Size{MemoryBytes: s.MemoryBytes + other.MemoryBytes, SpilledBytes: s.SpilledBytes + other.SpilledBytes}
}

// Application is one that holds a lease.
type Application struct {
	ID string `json:"id"`
	// Name is whatever a user chose: escape it wherever it is shown.
	Name string `json:"name"`
	// Size counts its live streams too, which are in none of its Shuffles.
	Size
	ShuffleCount int       `json:"shuffle_count"`
	Shuffles     []Shuffle `json:"shuffles"`
}

// Shuffle is a worker's part of one.
type Shuffle struct {
	// Number is a string in JSON, whose readers round large numbers.
	Number uint64 `json:"number,string"`
	Size
}

// Partition is a worker's part of one: its payloads, as they are stored.
type Partition struct {
	Number uint32 `json:"number"`
	Size
}

// Partitions describes the partitions of a shuffle that a worker has data of.
type Partitions struct {
	Count       int   `json:"count"`
	MedianBytes int64 `json:"median_bytes"`
	// Largest comes largest first.
	Largest []Partition `json:"largest"`
	// Bars are in the order of the partitions. Each is the largest of PerBar neighbours, because an
	// average would hide skew.
	Bars   []Partition `json:"bars"`
	PerBar int         `json:"per_bar"`
	// Partial says that some data is left out, for a limit or an unreadable file.
	Partial bool `json:"partial"`
}
