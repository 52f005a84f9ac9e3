package store

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	roundsPerLease = 3
	// staleRounds in a row with no change make an application's directory that of a dead one.
	staleRounds = 3 * roundsPerLease
)

// sharedStorage looks after the storage that all workers share: it keeps live applications'
// directories fresh, and removes dead ones. It judges by change, never by the clock of another machine.
type sharedStorage struct {
	store *Store
	disk  *disk
	// inherited has the directories that existed at start, and so may hold files of an earlier start.
	inherited map[string]bool
	identity  string
	work      chan struct{}
	// sightings belongs to the goroutine.
	sightings map[string]sighting

	// These are guarded by Store.mutex.
	untidy     map[*application]struct{}
	nextRound  time.Time
	roundIsDue bool
	// suspectRounds is above 0 for a while after another worker has claimed this one's identity.
	suspectRounds int
}

type sighting struct {
	modified        time.Time
	unchangedRounds int
}

func (s *Store) openShared(disk *disk) (*sharedStorage, error) {
	shared := &sharedStorage{
		store:     s,
		disk:      disk,
		inherited: make(map[string]bool),
		identity:  s.markName(),
		work:      make(chan struct{}, 1),
		untidy:    make(map[*application]struct{}),
	}
	infos, err := disk.List(".")
	for _, info := range infos {
		shared.inherited[info.Name] = true
	}
	if err == nil {
		err = shared.claimIdentity()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", disk, err)
	}
	return shared, nil
}

func (h *sharedStorage) directory(of secrets) spill.SharedDirectory {
	return spill.SharedDirectory{FileSystem: h.disk, Name: of.directory, Key: of.key}
}

// tidyLocked has an application's dropped shuffles removed soon.
func (h *sharedStorage) tidyLocked(application *application) {
	if h != nil && (application.usesShared || h.inherited[application.directory]) {
		h.untidy[application] = struct{}{}
		signal(h.work)
	}
}

func (h *sharedStorage) tick(now time.Time) {
	h.store.mutex.Lock()
	defer h.store.mutex.Unlock()
	if !now.Before(h.nextRound) {
		h.nextRound = now.Add(h.store.config.Lease / roundsPerLease)
		h.roundIsDue = true
		signal(h.work)
	}
}

func (h *sharedStorage) run() {
	s := h.store
	for {
		select {
		case <-h.work:
		case <-s.closing:
			// A mark that stays does no harm.
			_ = h.disk.Remove(h.identity)
			return
		}
		s.mutex.Lock()
		due := h.roundIsDue
		h.roundIsDue = false
		s.mutex.Unlock()
		var err error
		if due {
			err = h.round()
		}
		if err = errors.Join(err, h.tidy()); err != nil {
			s.sampledLog.Warn().Err(spill.Redact(err)).Msg("cannot tidy shared storage: it is tried again")
		}
	}
}

func (h *sharedStorage) tidy() (err error) {
	dropped := make(map[string]protocol.ShuffleSet)
	h.store.mutex.Lock()
	for application := range h.untidy {
		dropped[application.directory] = application.dropped
	}
	clear(h.untidy)
	h.store.mutex.Unlock()
	for name, shuffles := range dropped {
		if len(shuffles) > 0 && !h.store.isClosing() {
			err = errors.Join(err, h.directory(secrets{directory: name}).RemoveShuffles(shuffles))
		}
	}
	return err
}

// round looks at every application's directory once. A round that cannot write starts all counts
// anew: the workers of live applications could not have touched their directories either.
func (h *sharedStorage) round() error {
	before := h.sightings
	h.sightings = make(map[string]sighting)
	if err := h.touchIdentity(); err != nil {
		return err
	}
	infos, err := h.disk.List(".")
	known := h.store.applicationsByDirectory()
	for _, info := range infos {
		if !spill.IsApplication(info) || h.store.isClosing() {
			continue
		}
		seen := sighting{modified: info.Modified}
		if last, ok := before[info.Name]; ok && last.modified.Equal(info.Modified) {
			seen.unchangedRounds = last.unchangedRounds + 1
		}
		h.sightings[info.Name] = seen
		if application := known[info.Name]; application != nil && seen.unchangedRounds > 0 {
			err = errors.Join(err, h.refresh(application, info.Name))
		} else if application == nil && seen.unchangedRounds >= staleRounds {
			err = errors.Join(err, h.sweep(info.Name, seen))
		}
	}
	return err
}

// sweep removes a stale directory, unless some worker's longer lease could explain its age.
func (h *sharedStorage) sweep(name string, seen sighting) error {
	longest, err := h.longestLease()
	if err != nil || time.Duration(seen.unchangedRounds)*h.store.config.Lease < staleRounds*longest {
		return err
	}
	h.store.config.Logger.Info().Msg("removing a dead application's files from shared storage")
	return h.directory(secrets{directory: name}).RemoveShuffles(protocol.ShuffleSet{protocol.AllShuffles})
}

// refresh also tidies, which is what removes a dead worker's files of dropped shuffles.
func (h *sharedStorage) refresh(application *application, directory string) error {
	h.store.mutex.Lock()
	h.untidy[application] = struct{}{}
	h.store.mutex.Unlock()
	return h.disk.Touch(directory)
}

// DirectoryURL is where a caller's files are on shared storage, or empty if there is none.
func (s *Store) DirectoryURL(caller Caller) string {
	if s.shared == nil {
		return ""
	}
	return strings.TrimSuffix(s.shared.disk.String(), "/") + "/" + caller.directory
}
