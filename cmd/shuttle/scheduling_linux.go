package main

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	spareProcessors = 6
	// timeSlice is the shortest that Linux allows. Kernels before 6.12 ignore it.
	timeSlice = 100 * time.Microsecond
)

// shortenWaits keeps a small request from waiting milliseconds for a core that a flood has. Go does not
// take a processor from a running goroutine in time, so there are more of them, and of event loops, than
// cores; and Linux is asked for short turns. Neither changes the worker's share of the machine.
//
// It is all best effort, and for the whole process, so an embedding program decides for itself.
func shortenWaits() {
	// A lower number comes from a cgroup or from the operator.
	if runtime.GOMAXPROCS(0) == runtime.NumCPU() && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.NumCPU() + spareProcessors)
	}
	// Later threads inherit it.
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attributes, err := unix.SchedGetAttr(id, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
			attributes.Runtime = uint64(timeSlice)
			_ = unix.SchedSetAttr(id, attributes, 0)
		}
	}
}
