package store

import (
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// A file that has failed minFailures times over unreadableAfter is left out of listings, so that
	// the engine can make its data again. It is tried again after unreadableFor.
	minFailures     = 3
	unreadableAfter = 20 * time.Second
	unreadableFor   = 10 * time.Second
	// failuresForgottenAfter is well above the time that one slow failure takes.
	failuresForgottenAfter = 3 * time.Minute
)

// failures is a span of time in which reads of a file have failed.
type failures struct {
	first, last time.Time
	count       int
}

func (f *failures) add(now time.Time) {
	if now.Sub(f.last) >= failuresForgottenAfter {
		*f = failures{first: now}
	}
	f.last = now
	f.count++
}

func (f *failures) persistent(now time.Time) bool {
	return f.count >= minFailures && f.last.Sub(f.first) >= unreadableAfter && now.Sub(f.last) < unreadableFor
}

// readFailed decides what a failure to read a segment's file means, and returns the answer for the
// client: MISSING if the segment is given up, and BUSY if it is worth trying again. Only a file that
// is damaged or gone is given up for good.
func (s *Store) readFailed(failed *segment, cause error) *protocol.Error {
	now, lost := s.config.Now(), spill.IsLoss(cause)
	s.mutex.Lock()
	if lost && failed.tier != nil {
		s.damagedFiles.Add(1)
		s.removeLocked(failed)
	}
	failed.failures.add(now)
	status := protocol.StatusBusy
	if lost || failed.failures.persistent(now) {
		status = protocol.StatusMissing
	}
	s.mutex.Unlock()
	scope := failed.shuffle.scope
	s.sampledLog.Error().Stringer("application", scope.Application).Uint64("shuffle", scope.Shuffle).
		Bool("lost", lost).Err(cause).Msg("cannot read a spill file")
	return protocol.Errorf(status, "the worker cannot read segment %016x: %v", failed.id, cause)
}
