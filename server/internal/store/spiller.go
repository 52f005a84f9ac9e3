package store

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	maxSpillBufferBytes = 512 << 10
	// sharedSpillers write to shared storage at the same time, since one stream does not fill a link.
	sharedSpillers = 4
	// hungAfter this long with no write completed, a spill's segment is offered to the other disks.
	hungAfter = 45 * time.Second
)

var errClosing = errors.New("the worker is stopping")

// spillBufferBytesFor keeps the spill reserves small beside a small budget.
func spillBufferBytesFor(memoryBytes, spillers int) int {
	return min(maxSpillBufferBytes, memoryBytes/16/spillers) &^ 4095
}

// spiller moves segments from memory to one disk. Each takes its next segment when it is done with
// the last, so fast disks get more than slow ones.
type spiller struct {
	store  *Store
	disk   *disk
	buffer []byte
	// wake says that memory is short, and tick that it is time to try again after a failure.
	wake, tick chan struct{}
	progressed atomic.Bool
	scanning   atomic.Bool
	nextScan   time.Time

	// These are guarded by Store.mutex. failure is that of the last spill.
	failure      error
	current      *spillJob
	lastProgress time.Time
}

func newSpiller(store *Store, disk *disk, buffer []byte) *spiller {
	return &spiller{store: store, disk: disk, buffer: buffer, wake: make(chan struct{}, 1), tick: make(chan struct{}, 1)}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// watch is called on each tick.
func (s *spiller) watch(now time.Time) {
	signal(s.tick)
	s.store.mutex.Lock()
	if s.progressed.Swap(false) || (s.current == nil && !s.scanning.Load()) {
		s.lastProgress = now
	}
	hung := now.Sub(s.lastProgress) >= hungAfter
	s.store.mutex.Unlock()
	if hung {
		s.scanning.Store(false)
		s.conclude(fmt.Errorf("no write has completed for %s", hungAfter))
	}
}

func (s *spiller) run() {
	wake := s.wake
	for {
		select {
		case <-wake:
		case <-s.tick:
		case <-s.store.closing:
			return
		}
		wake = s.wake
		if s.spillWhileShort() != nil {
			// Pushes must not drive a failing disk; the other spillers take over.
			wake = nil
			s.disk.untidy.Store(true)
		}
		s.rescan()
	}
}

func (s *spiller) spillWhileShort() error {
	for {
		job := s.store.pickVictim(s)
		if job == nil {
			return nil
		}
		written, err := s.write(job)
		if err == nil {
			s.store.moveToFile(job.victim, written)
		}
		job.source.release()
		s.conclude(err)
		if err != nil {
			return err
		}
	}
}

func (s *spiller) write(job *spillJob) (_ *file, err error) {
	store, scope := s.store, job.victim.shuffle.scope
	fill := func(writer *spill.Writer) error { return s.writeRuns(writer, job) }
	var written *spill.File
	var writerID uint64
	if s.disk.shared {
		writerID = store.config.WorkerID
		written, err = store.shared.directory(job.secrets).WriteFile(writerID, scope, job.victim.id, s.buffer, fill)
	} else if err = spill.CheckRoom(s.disk.FileSystem, job.bytes); err == nil {
		written, err = spill.WriteFile(s.disk, scope, job.victim.id, s.buffer, fill)
	}
	if err != nil {
		return nil, err
	}
	store.spilledBytes.Add(uint64(written.Bytes()))
	return store.newFile(s.disk, writerID, written), nil
}

func (s *spiller) writeRuns(writer *spill.Writer, job *spillJob) (err error) {
	write := func(piece []byte) bool {
		if err = errClosing; !s.store.isClosing() {
			_, err = writer.Write(piece)
		}
		s.progressed.Store(true)
		return err == nil
	}
	source := job.source
	runs := source.prepare()
	for number := 0; number < runs && err == nil; number++ {
		// Pushes may be waiting for this spill, so it never waits for a sorter.
		var sorter *sorter
		if !job.hurry {
			sorter = s.store.sorting.freeSorter()
		}
		source.settleWith(sorter, number)
		run := source.summary(number)
		writer.BeginRun(run)
		source.walk(number, 0, int(run.Bytes), write)
	}
	return err
}

// conclude notes how the current spill went, and lets others take its segment if that is still in
// memory. For a hung spill it is called twice.
func (s *spiller) conclude(failure error) {
	store := s.store
	if failure != nil {
		store.spillErrors.Add(1)
		failure = fmt.Errorf("spilling to %s: %w", s.disk, failure)
	}
	store.mutex.Lock()
	if s.current != nil {
		s.current.victim.spilling = false
		store.spillingBytes -= s.current.bytes
		s.current = nil
	}
	failedBefore := s.failure != nil
	s.failure = failure
	store.mutex.Unlock()
	switch {
	case failure != nil && !failedBefore && !errors.Is(failure, errClosing):
		store.config.Logger.Error().Err(failure).Msg("spill failed: the data stays in memory, and is tried again")
	case failure == nil && failedBefore:
		store.config.Logger.Info().Stringer("directory", s.disk).Msg("spilling works again")
	}
	if failure != nil {
		store.wakeSpillers()
	}
}
