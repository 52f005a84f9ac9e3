package client

import "slices"

// delivery is one replica of a frame. A frame's deliveries always have different targets.
type delivery struct {
	*frame
	// target is the position of the lane that gets it next, and busy its wait for that worker.
	target int
	busy   stall
	// storedBy is the id of the worker that has acknowledged it, or 0.
	storedBy uint64
}

func (d *delivery) takenByReplica(position int) bool {
	return position != d.target &&
		slices.ContainsFunc(d.deliveries, func(other delivery) bool { return other.target == position })
}

// moveTo sets the target to the next usable one of some positions, starting with its own.
func (d *delivery) moveTo(first, end int, usable func(position int) bool) bool {
	for step := range end - first {
		if position := first + (max(d.target-first, 0)+step)%(end-first); usable(position) {
			d.target = position
			return true
		}
	}
	return false
}

// moveOn leaves a worker that has failed, if there is another.
func (d *delivery) moveOn(lanes int) {
	failed := d.target
	d.moveTo(0, lanes, func(position int) bool { return position != failed && !d.takenByReplica(position) })
	d.busy = stall{}
}

// acknowledge reports whether the worker counts, as one that does not have the frame yet.
func (d *delivery) acknowledge(workerID uint64) bool {
	if d.isStoredBy(workerID) {
		return false
	}
	d.storedBy = workerID
	return true
}

func (f *frame) isStoredBy(workerID uint64) bool {
	return slices.ContainsFunc(f.deliveries, func(d delivery) bool { return d.storedBy == workerID })
}

func (f *frame) isStored() bool {
	return !f.isStoredBy(0)
}
