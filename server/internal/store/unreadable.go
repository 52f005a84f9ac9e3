package store

import (
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// A file that keeps failing for unreadableAfter is left out of listings, so that the engine can
	// make its data again. It gets a new chance when it has been left alone for unreadableFor.
	unreadableAfter = 20 * time.Second
	unreadableFor   = 5 * time.Minute
)

// failures is a span of time in which reads of a segment's file have failed.
type failures struct {
	first, last time.Time
}

func (f failures) persistent(now time.Time) bool {
	return f.last.Sub(f.first) >= unreadableAfter && now.Sub(f.last) < unreadableFor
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
	if now.Sub(failed.failures.last) >= unreadableAfter {
		failed.failures.first = now
	}
	failed.failures.last = now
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
