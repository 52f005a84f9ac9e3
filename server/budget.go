package server

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/shuttle-rss/shuttle/server/internal/store"
)

const (
	usualMemoryBytes = 4 << 30
	// processBytes is what a worker needs beyond its budget.
	processBytes = 128 << 20
	// kernelShare of a limit is left for socket buffers and for spill files that are not yet on disk,
	// which a cgroup counts too.
	kernelShare = 4
)

// DefaultMemoryBytes is 4 GiB, or less if the memory limit of the process's cgroup calls for it.
func DefaultMemoryBytes() int {
	return defaultBudget(memoryLimit())
}

func defaultBudget(limitBytes int) int {
	fitting := limitBytes - limitBytes/kernelShare - processBytes
	// A round figure is one that the help of --memory can state exactly.
	step := 1 << 20
	if fitting >= 1<<30 {
		step = 1 << 29
	}
	return min(max(fitting/step*step, store.MinMemoryBytes), usualMemoryBytes)
}

func memoryLimit() int {
	limit, err := memlimit.FromCgroup()
	if err != nil || limit == 0 {
		// There is no limit, or none that this process may know.
		return math.MaxInt
	}
	return int(min(limit, math.MaxInt))
}

func (s *Server) warnOfMemoryLimit() {
	if limit := memoryLimit(); s.config.MemoryBytes+processBytes > limit {
		s.config.Logger.Warn().Str("limit", humanize.IBytes(uint64(limit))).
			Msg("the budget does not fit the cgroup's memory limit: the system will kill the worker when it fills")
	}
}
