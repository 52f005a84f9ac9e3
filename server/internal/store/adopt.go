package store

import (
	"sync"
	"sync/atomic"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// adoption is how far a shuffle's files on shared storage have been looked for. They are found when
// they are first wanted, so a start costs the same however much there is.
type adoption struct {
	// scans counts those that have begun. The mutex lets one run at a time, and guards the rest.
	scans atomic.Uint64
	mutex sync.Mutex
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

// scanOnce lets requests that arrive together share one scan.
func (s *Store) scanOnce(caller Caller, shuffle *shuffle, all bool) error {
	state := &shuffle.adoption
	scansBefore := state.scans.Load()
	if err := s.shared.disk.enter(); err != nil {
		return err
	}
	defer s.shared.disk.leave()
	state.mutex.Lock()
	defer state.mutex.Unlock()
	if state.lastFullScan > scansBefore || (!all && state.ownFound.Load()) {
		return nil
	}
	scan := state.scans.Add(1)
	directory := s.shared.directory(caller.directory)
	files, err := directory.Files(shuffle.scope.Shuffle)
	for index := 0; index < len(files) && err == nil; index++ {
		if all || files[index].WorkerID == s.config.WorkerID {
			err = s.adoptShared(directory, shuffle, files[index])
		}
	}
	if err != nil {
		return err
	}
	state.ownFound.Store(true)
	if all {
		state.lastFullScan = scan
	}
	return nil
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
	if shuffle.byID != nil {
		shuffle.add(listed.Segment, s.newFile(s.shared.disk, listed.WorkerID, footer)).foreign = !own
		shuffle.application.usesShared = true
	}
	return nil
}
