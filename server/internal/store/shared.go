package store

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	roundsPerLease = 3
	// staleRounds in a row with no change make an application's directory that of a dead one.
	staleRounds      = 3 * roundsPerLease
	workersDirectory = "workers"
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
	untidy        map[*application]struct{}
	nextRound     time.Time
	roundIsDue    bool
	identityTaken bool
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
		identity:  fmt.Sprintf("%s/%016x-%016x", workersDirectory, s.config.WorkerID, s.startID),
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

// claimIdentity replaces the mark of any earlier start. If that one is still running, it finds out.
func (h *sharedStorage) claimIdentity() error {
	mark, err := h.disk.Create(h.identity)
	if err != nil {
		return err
	}
	if err := mark.Close(); err != nil {
		return err
	}
	infos, err := h.disk.List(workersDirectory)
	ours, _, _ := strings.Cut(h.identity, "-")
	for _, info := range infos {
		if name := workersDirectory + "/" + info.Name; name != h.identity && strings.HasPrefix(name, ours+"-") {
			err = errors.Join(err, h.disk.Remove(name))
		}
	}
	return err
}

func (h *sharedStorage) directory(name string) spill.SharedDirectory {
	return spill.SharedDirectory{FileSystem: h.disk, Name: name}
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
			err = errors.Join(err, h.directory(name).RemoveShuffles(shuffles))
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
			h.store.config.Logger.Info().Msg("removing a dead application's files from shared storage")
			err = errors.Join(err, h.directory(info.Name).RemoveShuffles(protocol.ShuffleSet{protocol.AllShuffles}))
		}
	}
	return err
}

// refresh also tidies, which is what removes a dead worker's files of dropped shuffles.
func (h *sharedStorage) refresh(application *application, directory string) error {
	h.store.mutex.Lock()
	h.untidy[application] = struct{}{}
	h.store.mutex.Unlock()
	return h.disk.Touch(directory)
}

func (h *sharedStorage) touchIdentity() error {
	err := h.disk.Touch(h.identity)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	h.store.mutex.Lock()
	h.identityTaken = true
	h.store.mutex.Unlock()
	h.store.config.Logger.Error().Msg(errIdentityTaken.Error())
	// Claiming it back tells the other worker too.
	return h.claimIdentity()
}

var errIdentityTaken = errors.New("another worker with the same host name and address uses the same shared storage")

// Health is nil unless the worker needs an operator.
func (s *Store) Health() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.shared != nil && s.shared.identityTaken {
		return errIdentityTaken
	}
	return nil
}

// DirectoryURL is where a caller's files are on shared storage, or empty if there is none.
func (s *Store) DirectoryURL(caller Caller) string {
	if s.shared == nil {
		return ""
	}
	return strings.TrimSuffix(s.shared.disk.String(), "/") + "/" + caller.directory
}
