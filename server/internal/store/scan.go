package store

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/rs/zerolog"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// rescanInterval spaces out the scans of a disk that keeps failing.
const rescanInterval = 30 * time.Second

// scanLocal deals with the files on a local disk that no segment has: those of an earlier start, and
// those that a failure has left. It serves the whole ones, whose applications get one lease to renew in,
// and removes the rest. No spill to the disk may be in progress.
func (s *Store) scanLocal(disk *disk, level zerolog.Level) error {
	report := func(name string, problem error) {
		if !errors.Is(problem, fs.ErrNotExist) {
			disk.untidy.Store(true)
			s.config.Logger.WithLevel(level).Stringer("directory", disk).Str("file", name).Err(problem).
				Msg("spill file not used")
		}
	}
	found, err := spill.Scan(disk, disk.uses, report)
	for _, stray := range found {
		adopted, failure := s.adoptLocal(disk, stray)
		if failure == nil && !adopted {
			failure = disk.Remove(stray.Name())
		}
		if failure != nil {
			report(stray.Name(), failure)
		}
	}
	if err != nil {
		disk.untidy.Store(true)
		return fmt.Errorf("scanning %s: %w", disk, err)
	}
	return nil
}

// adoptLocal does not take a file of a dropped shuffle, or a second copy of a segment.
func (s *Store) adoptLocal(disk *disk, found *spill.File) (adopted bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	shuffle, err := s.findOrAddShuffleLocked(Caller{ID: found.Scope.Application}, found.Scope.Shuffle)
	if failure, refused := errors.AsType[*protocol.Error](err); refused && failure.Status == protocol.StatusDropped {
		return false, nil
	}
	if err != nil || shuffle.byID[found.Segment] != nil {
		return false, err
	}
	shuffle.add(found.Segment, s.newFile(disk, 0, found))
	shuffle.countStored(found.Bytes())
	return true, nil
}

// rescan runs between spills, and under their watchdog.
func (s *spiller) rescan() {
	store, now := s.store, s.store.config.Now()
	if s.disk.shared || now.Before(s.nextScan) || !s.disk.untidy.Swap(false) {
		return
	}
	s.nextScan = now.Add(rescanInterval)
	s.scanning.Store(true)
	defer s.scanning.Store(false)
	if err := store.scanLocal(s.disk, zerolog.DebugLevel); err != nil {
		store.sampledLog.Warn().Err(err).Msg("cannot tidy a spill directory: it is tried again")
	}
}
