package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	client "github.com/shuttle-rss/shuttle/clients/go"
)

const (
	patience = client.DefaultTimeout / 4
	// No fault begins after faultSpan, so no outage is as long as a lease.
	faultSpan = 6 * time.Minute
	lease     = 10 * time.Minute
	jobLimit  = time.Hour
	// cleanupLimit lets a lease run out, and then a directory on shared storage grow stale.
	cleanupLimit    = 7 * lease
	cleanupInterval = 30 * time.Second
)

// Outcome is what happened in a run.
type Outcome struct {
	// Counts has the faults by their names, and what came of reads and writes.
	Counts map[string]int
	// Trace has a line for each of those, with its time.
	Trace []string
}

// world is one run.
type world struct {
	t        *testing.T
	seed     uint64
	began    time.Time
	start    StartWorker
	machines []*machine
	// shared is nil if the cluster has no shared storage.
	shared *disk
	jobs   []*job
	// frameBytes is the most that a writer sends at once. It suits the smallest worker.
	frameBytes int
	// latency, burstBytes and socketBytes describe the network.
	latency                 time.Duration
	burstBytes, socketBytes int

	// mutex guards what follows, and all that changes in machines and disks.
	mutex   sync.Mutex
	random  *rand.Rand
	faults  faults
	truth   truth
	outcome Outcome
	// cleaning says that the jobs have ended.
	cleaning bool
}

// Run runs the simulation of one seed.
func Run(t *testing.T, seed uint64, start StartWorker) (outcome Outcome) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, seed, start)
		w.runJobs()
		w.awaitCleanup()
		for _, machine := range w.machines {
			machine.shutDown()
		}
		if outcome = w.outcome; t.Failed() {
			t.Log("\n" + strings.Join(outcome.Trace, "\n"))
		}
	})
	return outcome
}

func newWorld(t *testing.T, seed uint64, start StartWorker) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		t:           t,
		seed:        seed,
		began:       time.Now(),
		start:       start,
		frameBytes:  math.MaxInt,
		latency:     time.Duration(between(random, int(100*time.Microsecond), int(50*time.Millisecond))),
		burstBytes:  between(random, 32<<10, 256<<10),
		socketBytes: between(random, 16<<10, 256<<10),
		random:      random,
		faults:      newFaults(random),
		truth:       newTruth(),
		outcome:     Outcome{Counts: make(map[string]int)},
	}
	if random.IntN(3) == 0 {
		w.shared = w.newDisk("shared", nil)
	}
	roomy := random.IntN(20) == 0
	for index := range 1 + random.IntN(3) {
		w.machines = append(w.machines, w.newMachine(index, roomy))
	}
	for _, machine := range w.machines {
		// A frame must fit in what is free below the watermark at which spills begin.
		w.frameBytes = min(w.frameBytes, machine.switchOn()/6)
	}
	for index := range 1 + random.IntN(2) {
		w.jobs = append(w.jobs, w.newJob(index))
	}
	return w
}

// between picks each order of magnitude equally often.
func between(random *rand.Rand, lowest, highest int) int {
	return int(float64(lowest) * math.Pow(float64(highest)/float64(lowest), random.Float64()))
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// newRandom gives a part of the world choices of its own, which the order of goroutines cannot change.
func (w *world) newRandom(name ...any) *rand.Rand {
	var stream uint64
	for _, letter := range fmt.Sprintln(name...) {
		stream = stream*1099511628211 + uint64(letter)
	}
	return rand.New(rand.NewPCG(w.seed, stream))
}

func (w *world) runJobs() {
	w.allowFaults()
	var running sync.WaitGroup
	for _, job := range w.jobs {
		running.Go(job.run)
	}
	running.Wait()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.faults.left = 0
	w.cleaning = true
}

func (w *world) awaitCleanup() {
	for deadline := time.Now().Add(cleanupLimit); ; time.Sleep(cleanupInterval) {
		synctest.Wait()
		leftovers := w.leftovers()
		if len(leftovers) == 0 {
			return
		}
		if time.Now().After(deadline) {
			w.t.Errorf("left over: %s", strings.Join(leftovers, "; "))
			return
		}
	}
}

func (w *world) leftovers() (all []string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, machine := range w.machines {
		if machine.life == nil {
			all = append(all, machine.name+" is down")
		} else if err := machine.life.worker.CheckEmpty(); err != nil {
			all = append(all, fmt.Sprintf("%s: %v", machine.name, err))
		}
		for _, disk := range machine.disks() {
			all = append(all, disk.leftoversLocked()...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (w *world) note(event, format string, arguments ...any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.noteLocked(event, format, arguments...)
}

func (w *world) noteLocked(event, format string, arguments ...any) {
	w.outcome.Counts[event]++
	line := fmt.Sprintf("%12.6f %s: %s", time.Since(w.began).Seconds(), event, fmt.Sprintf(format, arguments...))
	w.outcome.Trace = append(w.outcome.Trace, line)
}
