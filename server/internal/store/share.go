package store

import (
	"github.com/dustin/go-humanize"

	"github.com/shuttle-rss/shuttle/protocol"
)

// HeldPerFree is how many bytes an application may hold for each one that it leaves free. So one that
// floods the worker stops at 8/9 of the memory, n such at 8/(8n+1) each, and a newcomer finds room.
const HeldPerFree = 8

// withinShareLocked reports whether an application may take so many bytes more. Below the watermark it
// always may, since no spill would end its wait.
func (s *Store) withinShareLocked(taker *application, bytes int) bool {
	if !s.mustSpill(0) {
		return true
	}
	// A push that is arriving keeps its memory even when its segment has been spilled.
	heldBytes := taker.arrivingBytes + int(taker.liveBytes.Load())
	for holder := range s.holders {
		if holder.application == taker {
			for _, segment := range holder.resident {
				heldBytes += segment.inMemory().heldBytesLocked()
			}
		}
	}
	return heldBytes <= HeldPerFree*(s.pool.Usage().Available()-bytes)
}

// checkQuotaLocked refuses a push that would take an application past its quota.
func (s *Store) checkQuotaLocked(pusher *shuffle, bytes int) error {
	quota, application := s.config.QuotaBytes, pusher.application
	if quota == 0 || application.storedBytes+int64(application.arrivingBytes+bytes) <= quota {
		return nil
	}
	s.sampledLog.Warn().Stringer("application", pusher.scope.Application).Str("name", application.name).
		Msg("push refused: the application has used up its quota")
	return protocol.Errorf(protocol.StatusQuota, "application %q (%s) has used up its quota of %s on this worker",
		application.name, pusher.scope.Application, humanize.IBytes(uint64(quota)))
}

// countStored adds to what a shuffle has in memory and in files, or takes from it.
func (s *shuffle) countStored(bytes int64) {
	s.storedBytes += bytes
	s.application.storedBytes += bytes
}
