package store

import (
	"errors"
	"fmt"
	"io/fs"
	"time"
)

const (
	// Each running worker has an empty file here, its mark, whose name says who it is and what its lease is.
	workersDirectory = "workers"
	markFormat       = "%016x-%016x-%d"
	// A mark that has not been touched for this long is that of a worker that is gone for good.
	abandonedMarkAge = 7 * 24 * time.Hour
)

var errIdentityTaken = errors.New("another worker with the same host name and address uses the same shared storage")

type mark struct {
	name              string
	workerID, startID uint64
	lease             time.Duration
	modified          time.Time
}

func (s *Store) markName() string {
	return workersDirectory + "/" + fmt.Sprintf(markFormat, s.config.WorkerID, s.startID, s.config.Lease.Milliseconds())
}

func (h *sharedStorage) marks() (marks []mark, err error) {
	infos, err := h.disk.List(workersDirectory)
	for _, info := range infos {
		found := mark{name: workersDirectory + "/" + info.Name, modified: info.Modified}
		var milliseconds int64
		// Scanning is lenient, so what counts is whether the numbers give the same name again.
		_, _ = fmt.Sscanf(info.Name, markFormat, &found.workerID, &found.startID, &milliseconds)
		found.lease = time.Duration(milliseconds) * time.Millisecond
		if info.Name == fmt.Sprintf(markFormat, found.workerID, found.startID, found.lease.Milliseconds()) {
			marks = append(marks, found)
		}
	}
	return marks, err
}

func (h *sharedStorage) longestLease() (time.Duration, error) {
	longest := h.store.config.Lease
	marks, err := h.marks()
	for _, mark := range marks {
		longest = max(longest, mark.lease)
	}
	return longest, err
}

// claimIdentity replaces the mark of any earlier start. If that one is still running, it finds out.
func (h *sharedStorage) claimIdentity() error {
	output, err := h.disk.Create(h.identity)
	if err != nil {
		return err
	}
	if err := output.Close(); err != nil {
		return err
	}
	marks, err := h.marks()
	for _, other := range marks {
		abandoned := time.Since(other.modified) > abandonedMarkAge+other.lease
		if other.name != h.identity && (other.workerID == h.store.config.WorkerID || abandoned) {
			if failure := h.disk.Remove(other.name); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (h *sharedStorage) touchIdentity() error {
	err := h.disk.Touch(h.identity)
	taken := errors.Is(err, fs.ErrNotExist)
	h.store.mutex.Lock()
	if h.suspectRounds--; taken {
		h.suspectRounds = roundsPerLease
	}
	h.store.mutex.Unlock()
	if !taken {
		return err
	}
	h.store.config.Logger.Error().Msg(errIdentityTaken.Error())
	// Claiming it back tells the other worker too.
	return h.claimIdentity()
}

// Health is nil unless the worker needs an operator.
func (s *Store) Health() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.shared != nil && s.shared.suspectRounds > 0 {
		return errIdentityTaken
	}
	return nil
}
