package admin

import (
	"slices"
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/server/status"
)

const (
	// historySamples make five minutes, at one a second.
	historySamples = 300
	// recentSamples even out the current rates: a spill or a sort is counted only when it ends.
	recentSamples = 5
)

// History keeps the last minutes of a worker, so that the charts are full when the page opens. It is
// safe for concurrent use.
type History struct {
	mutex   sync.Mutex
	samples []status.Sample
	// last is what the next rates are counted from.
	last     Snapshot
	lastTime time.Time
}

// NewHistory starts at a time when all counters are 0.
func NewHistory(started time.Time) *History {
	return &History{lastTime: started}
}

// Record adds a sample. Call it about once a second.
func (h *History) Record(now time.Time, snapshot Snapshot) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	seconds := max(now.Sub(h.lastTime), time.Millisecond).Seconds()
	if len(h.samples) == historySamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, status.Sample{
		UnixMilliseconds: now.UnixMilli(),
		PushRate:         float64(snapshot.PushedBytes-h.last.PushedBytes) / seconds,
		FetchRate:        float64(snapshot.FetchedBytes-h.last.FetchedBytes) / seconds,
		SortRate:         float64(snapshot.SortedBytes-h.last.SortedBytes) / seconds,
		SpillRate:        float64(snapshot.SpilledBytes-h.last.SpilledBytes) / seconds,
		Pressure:         snapshot.Pressure,
	})
	h.last = snapshot
	h.lastTime = now
}

// After returns the samples that are later than a time, oldest first.
func (h *History) After(unixMilliseconds int64) []status.Sample {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	later := []status.Sample{}
	for _, sample := range h.samples {
		if sample.UnixMilliseconds > unixMilliseconds {
			later = append(later, sample)
		}
	}
	return later
}

// Current adds the mean rates of the last few seconds to the pressure of this moment.
func (h *History) Current(now time.Time, pressure status.Pressure) status.Sample {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	current := status.Sample{UnixMilliseconds: now.UnixMilli(), Pressure: pressure}
	recent := h.samples[max(len(h.samples)-recentSamples, 0):]
	for _, sample := range recent {
		share := 1 / float64(len(recent))
		current.PushRate += share * sample.PushRate
		current.FetchRate += share * sample.FetchRate
		current.SortRate += share * sample.SortRate
		current.SpillRate += share * sample.SpillRate
	}
	return current
}
