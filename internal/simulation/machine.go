package simulation

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shuttle-rss/shuttle/spill"
)

// Worker is all of a worker but its listeners and its timer.
type Worker interface {
	// Serve returns when the connection has ended.
	Serve(*Socket)
	Tick()
	Drain(context.Context) error
	// CapacityBytes is the budget, less the reserves.
	CapacityBytes() int
	// CheckEmpty says what the worker still holds.
	CheckEmpty() error
	Close() error
}

// WorkerConfig describes a worker. Its budget may be below the least that a real one accepts, so that
// little data fills it.
type WorkerConfig struct {
	ID                        uint64
	MemoryBytes, SortRunBytes int
	Lease                     time.Duration
	Local                     []spill.FileSystem
	Shared                    spill.FileSystem
}

// StartWorker starts a worker, or fails if its disks do.
type StartWorker func(WorkerConfig) (Worker, error)

// machine runs one worker after another on the same disks.
type machine struct {
	world  *world
	name   string
	config WorkerConfig
	local  []*disk
	stops  chan stop
	off    chan struct{}

	// These are guarded by world.mutex. life is nil while no worker runs.
	life             *life
	partitionedUntil time.Time
	outages          []*outage
	// inMemory counts the copies that were acknowledged, less those that were spilled.
	inMemory map[batchID]int
}

// stop is an order to end a worker. With no downtime it is the last.
type stop struct {
	planned, losesDisks bool
	downtime            time.Duration
}

// life is one start of a worker.
type life struct {
	machine *machine
	worker  Worker
	over    chan struct{}
	serving sync.WaitGroup
	// connections is guarded by world.mutex.
	connections []*connection
}

func (l *life) isOver() bool {
	select {
	case <-l.over:
		return true
	default:
		return false
	}
}

func (w *world) newMachine(index int, roomy bool) *machine {
	m := &machine{
		world:    w,
		name:     fmt.Sprint("worker", index),
		config:   WorkerConfig{ID: uint64(1 + index), Lease: lease, MemoryBytes: between(w.random, 3400<<10, 5<<20)},
		stops:    make(chan stop),
		off:      make(chan struct{}),
		inMemory: make(map[batchID]int),
	}
	if w.random.IntN(3) > 0 {
		m.config.SortRunBytes = between(w.random, 64<<10, 4<<20)
		m.config.MemoryBytes += 3 << 20
	}
	if roomy {
		m.config.MemoryBytes = 32 << 20
	}
	disks := 1 + w.random.IntN(2)
	if w.shared != nil {
		disks--
	}
	for number := range disks {
		m.local = append(m.local, w.newDisk(fmt.Sprintf("%s-disk%d", m.name, number), m))
	}
	w.noteLocked("worker", "%s has %d KiB, sorts runs of %d KiB, and has %d local disks of %d",
		m.name, m.config.MemoryBytes>>10, m.config.SortRunBytes>>10, disks, len(m.disks()))
	return m
}

func (m *machine) disks() []*disk {
	if m.world.shared == nil {
		return m.local
	}
	return append(slices.Clone(m.local), m.world.shared)
}

func (m *machine) partitionLeft() time.Duration {
	m.world.mutex.Lock()
	defer m.world.mutex.Unlock()
	return time.Until(m.partitionedUntil)
}

// switchOn returns the capacity of the first worker.
func (m *machine) switchOn() int {
	first := m.boot()
	go m.run(first)
	return first.worker.CapacityBytes()
}

func (m *machine) shutDown() {
	m.stops <- stop{}
	<-m.off
}

func (m *machine) run(current *life) {
	defer close(m.off)
	for {
		order, drained := m.live(current)
		down := m.kill(current, order, drained)
		if order.downtime == 0 {
			return
		}
		time.Sleep(order.downtime)
		current = m.boot()
		m.world.mutex.Lock()
		down.end = time.Now()
		m.world.mutex.Unlock()
	}
}

// boot tries until the disks let a worker start.
func (m *machine) boot() *life {
	for ; ; time.Sleep(time.Second) {
		next, config := &life{machine: m, over: make(chan struct{})}, m.config
		for _, disk := range m.local {
			config.Local = append(config.Local, mount{disk: disk, life: next})
		}
		if m.world.shared != nil {
			config.Shared = mount{disk: m.world.shared, life: next}
		}
		if worker, err := m.world.start(config); err == nil {
			m.world.mutex.Lock()
			defer m.world.mutex.Unlock()
			next.worker, m.life = worker, next
			return next
		}
	}
}

// live returns when the worker must end, and says whether it has drained. A crash may cut a drain short.
func (m *machine) live(current *life) (order stop, drained bool) {
	var draining sync.WaitGroup
	defer draining.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	drainEnded := make(chan error, 1)
	for ticks := time.NewTimer(time.Second); ; {
		select {
		case <-ticks.C:
			current.worker.Tick()
			ticks.Reset(m.world.tickInterval())
		case next := <-m.stops:
			if order.planned || !next.planned {
				next.planned = false
				return next, false
			}
			order = next
			draining.Go(func() { drainEnded <- current.worker.Drain(ctx) })
		case err := <-drainEnded:
			return order, err == nil
		}
	}
}

// tickInterval is long once only leases are left to wait for, since each tick costs real time.
func (w *world) tickInterval() time.Duration {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.cleaning {
		return cleanupInterval
	}
	return time.Second
}

// kill cuts a worker off from its disks and its clients at one instant, and only then closes it.
func (m *machine) kill(ending *life, order stop, drained bool) *outage {
	w := m.world
	w.mutex.Lock()
	close(ending.over)
	m.life = nil
	for _, connection := range ending.connections {
		connection.reset()
	}
	down := &outage{start: time.Now()}
	m.addOutageLocked(down)
	if !drained {
		clear(m.inMemory)
	}
	if order.losesDisks {
		m.wipeLocked()
	}
	w.mutex.Unlock()
	ending.serving.Wait()
	assert.NoError(w.t, ending.worker.Close())
	return down
}

func (m *machine) wipeLocked() {
	for _, disk := range m.local {
		for _, name := range disk.childrenLocked(".") {
			if segment := disk.entries[name].segment; segment != nil {
				segment.damaged = true
			}
			delete(disk.entries, name)
		}
	}
}
