package simulation

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"
)

// site is a step at which a fault may strike: a burst that has just arrived at a socket, or an
// operation that a disk is about to do. The shared storage has no machine.
type site struct {
	machine *machine
	socket  *Socket
	disk    *disk
}

// fault's strike describes what it did, or is empty if it could do nothing at this site. It runs with
// world.mutex held.
type fault struct {
	name   string
	strike func(*world, site) string
}

const failedOperation = "failed disk operation"

var allFaults = []fault{
	{"cut connection", cutConnection},
	{"flipped bit in transit", flipInTransit},
	{"silent connection", silenceConnection},
	{"network partition", partition},
	{"crash", stopWith(stop{})},
	{"crash that loses the disks", stopWith(stop{losesDisks: true})},
	{"planned restart", stopWith(stop{planned: true})},
	{failedOperation, failOperation},
	{"full disk", fillDisk},
	{"hung disk", hangDisk},
	{"unreadable disk", breakDisk},
	{"damaged file", damageFile},
}

// FaultNames are the keys under which [Outcome.Counts] has faults.
func FaultNames() (names []string) {
	for _, fault := range allFaults {
		names = append(names, fault.name)
	}
	return names
}

// faults is guarded by world.mutex. Each run has only some kinds, so that rare pairs of them meet.
type faults struct {
	kinds []fault
	// One step in oneIn has a fault while any are left. Each of the first stages has at most perStage.
	oneIn, perStage, stages, left int
	// spans has the time that each fault so far has lasted.
	spans []*outage
}

func newFaults(random *rand.Rand) faults {
	f := faults{oneIn: between(random, 8, 120), perStage: random.IntN(7), stages: 5}
	for range 1 + random.IntN(5) {
		f.kinds = append(f.kinds, pick(random, allFaults...))
	}
	return f
}

// allowFaults begins a stage.
func (w *world) allowFaults() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.faults.stages > 0 {
		w.faults.stages--
		w.faults.left = w.faults.perStage
	}
}

// tempt may strike with a fault, and returns an error if that fails a disk's operation.
func (w *world) tempt(at site) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	oneIn := w.faults.oneIn
	if at.disk != nil {
		// Disks have fewer steps.
		oneIn /= 2
	}
	if w.faults.left == 0 || time.Since(w.began) > faultSpan || w.random.IntN(oneIn) > 0 {
		return nil
	}
	if at.machine == nil {
		at.machine = pick(w.random, w.machines...)
	}
	kind := pick(w.random, w.faults.kinds...)
	description := kind.strike(w, at)
	if description == "" {
		return nil
	}
	w.faults.left--
	w.faults.spans = append(w.faults.spans, newOutage(0))
	w.noteLocked(kind.name, "%s", description)
	if kind.name == failedOperation {
		return syscall.EIO
	}
	return nil
}

// spanLocked is the length of a fault: mostly well within a client's patience, and sometimes well beyond.
func (w *world) spanLocked() time.Duration {
	span := time.Duration(between(w.random, int(100*time.Millisecond), int(patience/4)))
	if w.random.IntN(4) == 0 {
		span = time.Duration(between(w.random, int(patience), int(3*patience)))
	}
	return span
}

// extendLocked makes a state last for a new span at least, and returns that.
func (w *world) extendLocked(until *time.Time) time.Duration {
	span := w.spanLocked()
	if time.Until(*until) < span {
		*until = time.Now().Add(span)
	}
	return span
}

func cutConnection(_ *world, at site) string {
	if at.socket == nil {
		return ""
	}
	at.socket.connection.reset()
	return at.socket.connection.String()
}

func flipInTransit(w *world, at site) string {
	if at.socket == nil {
		return ""
	}
	in, c := at.socket.in, at.socket.connection
	in.change(func() { in.buffer.Bytes()[between(w.random, 1, in.arrived+1)-1] ^= 1 << w.random.IntN(8) })
	if at.socket == c.worker {
		return fmt.Sprint("a request of ", c)
	}
	c.process.flips[at.machine]++
	return fmt.Sprint("a reply of ", c)
}

func silenceConnection(w *world, at site) string {
	if at.socket == nil {
		return ""
	}
	in := at.socket.in
	in.change(func() { in.silent, in.arrived = true, w.random.IntN(in.arrived) })
	at.machine.addOutageLocked(&outage{start: time.Now(), silent: at.socket.connection})
	return at.socket.connection.String()
}

func partition(w *world, at site) string {
	span := w.extendLocked(&at.machine.partitionedUntil)
	at.machine.addOutageLocked(newOutage(span))
	return fmt.Sprint(at.machine.name, " for ", span)
}

func stopWith(order stop) func(*world, site) string {
	return func(w *world, at site) string {
		timed := order
		timed.downtime = w.spanLocked()
		select {
		case at.machine.stops <- timed:
			return fmt.Sprint(at.machine.name, " for ", timed.downtime)
		default:
			return ""
		}
	}
}

func failOperation(_ *world, at site) string {
	if at.disk == nil {
		return ""
	}
	return at.disk.name
}

func (w *world) diskAtLocked(at site) *disk {
	if at.disk != nil {
		return at.disk
	}
	return pick(w.random, at.machine.disks()...)
}

func fillDisk(w *world, at site) string {
	disk := w.diskAtLocked(at)
	span := w.extendLocked(&disk.fullUntil)
	w.faults.spans = append(w.faults.spans, newOutage(span))
	return fmt.Sprint(disk.name, " for ", span)
}

func hangDisk(w *world, at site) string {
	disk := w.diskAtLocked(at)
	return w.stopDiskLocked(disk, &disk.hungUntil)
}

func breakDisk(w *world, at site) string {
	disk := w.diskAtLocked(at)
	return w.stopDiskLocked(disk, &disk.unreadableUntil)
}

// stopDiskLocked counts as an outage of the disk's workers, since their listings wait for it.
func (w *world) stopDiskLocked(disk *disk, until *time.Time) string {
	span := w.extendLocked(until)
	for _, machine := range w.machines {
		if disk.owner == nil || disk.owner == machine {
			machine.addOutageLocked(newOutage(span))
		}
	}
	if disk.owner == nil {
		w.truth.sharedOutages = append(w.truth.sharedOutages, newOutage(span))
	}
	return fmt.Sprint(disk.name, " for ", span)
}

func damageFile(w *world, at site) string {
	disk := w.diskAtLocked(at)
	names := disk.namesLocked(func(_ string, entry *entry) bool { return entry.segment != nil && len(entry.content) > 0 })
	if len(names) == 0 {
		return ""
	}
	name := pick(w.random, names...)
	file := disk.entries[name]
	file.segment.damaged = true
	size := len(file.content)
	// Tables and footers are a small part of a file, and lie near its ends.
	near := between(w.random, 1, size+1) - 1
	offset := pick(w.random, w.random.IntN(size), w.random.IntN(size), near, size-1-near)
	switch w.random.IntN(6) {
	case 0:
		delete(disk.entries, name)
		return disk.name + " loses a file"
	case 1:
		file.content = file.content[:offset]
		return fmt.Sprintf("%s has a file cut at %d of %d", disk.name, offset, size)
	default:
		file.content[offset] ^= 1 << w.random.IntN(8)
		return fmt.Sprintf("%s has a bit flipped at %d of %d", disk.name, offset, size)
	}
}
