package perf

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// meter adds up the rounds of one kind of transfer.
type meter struct {
	workerPID int
	// rates has each round's bytes per second.
	rates                        []float64
	bytes                        int
	clientSeconds, workerSeconds float64
}

func (m *meter) measure(transfer func() (int, error)) error {
	clientBefore, workerBefore := ownCPUSeconds(), cpuSeconds(m.workerPID)
	start := time.Now()
	bytes, err := transfer()
	m.rates = append(m.rates, float64(bytes)/time.Since(start).Seconds())
	m.bytes += bytes
	m.clientSeconds += ownCPUSeconds() - clientBefore
	m.workerSeconds += cpuSeconds(m.workerPID) - workerBefore
	return err
}

func ownCPUSeconds() float64 {
	var usage unix.Rusage
	// This cannot fail with these arguments.
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// cpuSeconds is 0 where it cannot be known, and the report then leaves it out.
func cpuSeconds(pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, err := process.Stat()
	if err != nil {
		return 0
	}
	return stat.CPUTime()
}

// summary compares each round with the same round of the ceiling. It is nil if nothing was measured.
func (m *meter) summary(ceiling *meter) *Transfer {
	if len(m.rates) == 0 {
		return nil
	}
	ratios := make([]float64, len(m.rates))
	for round, rate := range m.rates {
		ratios[round] = rate / ceiling.rates[round]
	}
	gigabytes := float64(m.bytes) / 1e9
	return &Transfer{
		BytesPerSecond:     spreadOf(m.rates),
		OfCeiling:          spreadOf(ratios),
		ClientSecondsPerGB: m.clientSeconds / gigabytes,
		WorkerSecondsPerGB: m.workerSeconds / gigabytes,
	}
}

func spreadOf(values []float64) Spread {
	sorted := slices.Sorted(slices.Values(values))
	count := len(sorted)
	return Spread{Median: (sorted[(count-1)/2] + sorted[count/2]) / 2, Min: sorted[0], Max: sorted[count-1]}
}
