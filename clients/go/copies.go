package client

import (
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// minDirectBytes is the least that is worth opening a file on shared storage for.
	minDirectBytes = 64 << 10
	maxDamaged     = 1 << 16
)

// listedRun is a run, and the ways to it: a worker, a file on shared storage, or both.
type listedRun struct {
	id     protocol.RunID
	sorted bool
	worker *worker
	// directory is nil unless the run is in a file there.
	directory *directory
	location  protocol.Location
	// wantedBytes counts the accepted batches.
	wantedBytes int
}

// route is the way that one fetch takes: a worker, or one file.
type route struct {
	worker            *worker
	directory         *directory
	writerID, segment uint64
}

func (r *listedRun) route() route {
	switch {
	case r.directory == nil:
	case r.worker == nil || (!r.directory.avoided() && (r.wantedBytes >= minDirectBytes || r.worker.suspect())):
		return route{directory: r.directory, writerID: r.location.WorkerID, segment: r.id.Segment}
	}
	return route{worker: r.worker}
}

// place is where a copy of a batch is. The zero value is nowhere.
type place struct {
	run *listedRun
	// offset is that of the payload in a raw run, and 0 in a sorted one.
	offset uint64
}

// damage remembers the copies that have failed their checks, so that a task that runs again in this
// process takes another copy. A run's id is unique, and its bytes are the same by every route.
type damage struct {
	mutex  sync.Mutex
	copies map[damagedCopy]bool
}

// damagedCopy with offset 0 is a whole run.
type damagedCopy struct {
	run    protocol.RunID
	offset uint64
}

func (p place) identity() damagedCopy {
	return damagedCopy{run: p.run.id, offset: p.offset}
}

func (d *damage) add(damaged place) {
	if worker := damaged.run.worker; worker != nil {
		worker.noteDamage()
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.copies == nil || len(d.copies) == maxDamaged {
		d.copies = make(map[damagedCopy]bool)
	}
	d.copies[damaged.identity()] = true
}

func (d *damage) has(candidate place) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.copies[candidate.identity()] || d.copies[damagedCopy{run: candidate.run.id}]
}
