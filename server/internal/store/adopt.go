package store

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// adoption is how far a shuffle's files on shared storage have been looked for. They are found when
// they are first wanted, so a start costs the same however much there is.
type adoption struct {
	// scans counts those that have begun. scanning lets one run at a time, and guards the rest.
	scans    atomic.Uint64
	scanning chan struct{}
	failures failures
	// lastFullScan is the number of the latest that took all workers' files.
	lastFullScan uint64
	ownFound     atomic.Bool
}

// adopt makes sure that the store has the files of its earlier starts, or with all, those that any
// worker has written so far.
func (s *Store) adopt(caller Caller, number uint64, all bool) error {
	if s.shared == nil || (!all && !s.shared.inherited[caller.directory]) {
		return nil
	}
	s.mutex.Lock()
	shuffle, err := s.findOrAddShuffleLocked(caller, number)
	s.mutex.Unlock()
	if err != nil || (!all && shuffle.adoption.ownFound.Load()) {
		return err
	}
	if err := s.scanOnce(caller, shuffle, all); err != nil {
		return protocol.Errorf(protocol.StatusBusy, "the worker cannot list %s: %v", s.shared.disk, err)
	}
	return nil
}

// scanOnce lets requests that arrive together share one scan. If scans keep failing, the store goes on
// with the files that it has, so that the engine can make the rest again.
func (s *Store) scanOnce(caller Caller, shuffle *shuffle, all bool) error {
	state := &shuffle.adoption
	scansBefore := state.scans.Load()
	select {
	case state.scanning <- struct{}{}:
		defer func() { <-state.scanning }()
	case <-time.After(diskWait):
		return errors.New("an earlier listing is still going on")
	}
	if state.lastFullScan > scansBefore || (!all && state.ownFound.Load()) || state.failures.persistent(s.config.Now()) {
		return nil
	}
	number := state.scans.Add(1)
	if err := s.scan(caller, shuffle, all); err != nil {
		if state.failures.add(s.config.Now()); !state.failures.persistent(s.config.Now()) {
			return err
		}
		s.sampledLog.Error().Uint64("shuffle", shuffle.scope.Shuffle).Err(err).Msg("spill files not used")
		return nil
	}
	state.ownFound.Store(true)
	if all {
		state.lastFullScan = number
	}
	return nil
}

// scan goes on past a file that fails, and returns the first failure.
func (s *Store) scan(caller Caller, shuffle *shuffle, all bool) error {
	if err := s.shared.disk.enter(); err != nil {
		return err
	}
	defer s.shared.disk.leave()
	directory := s.shared.directory(caller.secrets)
	files, err := directory.Files(shuffle.scope.Shuffle)
	for _, listed := range files {
		if (all || listed.WorkerID == s.config.WorkerID) && !s.isClosing() {
			err = cmp.Or(err, s.adoptShared(directory, shuffle, listed))
		}
	}
	return err
}

func (s *Store) adoptShared(directory spill.SharedDirectory, shuffle *shuffle, listed spill.SharedFile) error {
	s.mutex.Lock()
	known := shuffle.byID[listed.Segment] != nil
	s.mutex.Unlock()
	own := listed.WorkerID == s.config.WorkerID
	switch {
	case known || (!listed.Whole && !own):
		return nil
	case !listed.Whole:
		return directory.Remove(listed)
	}
	footer, source, err := directory.Open(shuffle.scope, listed, 0)
	if spill.IsLoss(err) {
		s.sampledLog.Warn().Uint64("shuffle", shuffle.scope.Shuffle).Err(err).Msg("spill file not used")
		return nil
	}
	if err != nil {
		return err
	}
	source.Close()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if shuffle.byID != nil && shuffle.byID[listed.Segment] == nil {
		shuffle.add(listed.Segment, s.newFile(s.shared.disk, listed.WorkerID, footer)).foreign = !own
		shuffle.application.usesShared = true
		if own {
			shuffle.countStored(footer.Bytes())
		}
	}
	return nil
}
