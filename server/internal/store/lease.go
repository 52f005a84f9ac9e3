package store

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

// maxApplications counts those that ended less than a lease ago too: they are remembered, so that
// their late pushes are refused.
const maxApplications = 65536

// Caller is the application that a connection acts for.
type Caller struct {
	ID protocol.ApplicationID
	secrets
}

// secrets are what an application has for shared storage. They are empty while it is known only from
// its local files.
type secrets struct {
	directory string
	key       protocol.FileKey
}

// NewCaller identifies the holder of a token.
func NewCaller(token protocol.Token) Caller {
	return Caller{ID: token.Application(), secrets: secrets{directory: token.Directory(), key: token.FileKey()}}
}

// application is guarded by Store.mutex.
type application struct {
	secrets
	name       string
	usesShared bool
	expires    time.Time
	dropped    protocol.ShuffleSet
	shuffles   map[uint64]*shuffle
	// storedBytes is the sum of its shuffles', and arrivingBytes the size of its half-sent frames.
	storedBytes   int64
	arrivingBytes int
	// liveBytes is the memory of its live outputs, and their number is guarded by live.mutex.
	liveBytes atomic.Int64
	outputs   int
}

func (a *application) ended() bool {
	return a.dropped.IsAll()
}

// applicationLocked finds an application, or grants a new one its first lease. That is how a
// restarted worker takes pushes before the next renewal.
func (s *Store) applicationLocked(caller Caller) (*application, error) {
	if known := s.applications[caller.ID]; known != nil {
		known.secrets = cmp.Or(known.secrets, caller.secrets)
		return known, nil
	}
	if len(s.applications) >= maxApplications {
		return nil, protocol.Errorf(protocol.StatusOverloaded, "the worker has its limit of %d applications", maxApplications)
	}
	added := &application{
		secrets:  caller.secrets,
		expires:  s.config.Now().Add(s.config.Lease),
		shuffles: make(map[uint64]*shuffle),
	}
	s.applications[caller.ID] = added
	return added, nil
}

// Renew grants an application a new lease, whose length it returns, and frees its dropped shuffles.
func (s *Store) Renew(caller Caller, lease protocol.Lease) (time.Duration, error) {
	news, err := s.renew(caller, lease)
	if news != "" {
		s.config.Logger.Info().Stringer("application", caller.ID).Str("name", lease.Name).Msg(news)
	}
	return s.config.Lease, err
}

func (s *Store) renew(caller Caller, lease protocol.Lease) (news string, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	application, err := s.applicationLocked(caller)
	if err != nil {
		return "", err
	}
	application.expires = s.config.Now().Add(s.config.Lease)
	dropped := application.dropped.With(lease.Dropped...)
	if len(dropped) > protocol.MaxDroppedRanges {
		return "", protocol.Errorf(protocol.StatusMalformed,
			"the dropped shuffles make %d separate ranges; the limit is %d", len(dropped), protocol.MaxDroppedRanges)
	}
	if application.name != lease.Name {
		news = "application started"
	}
	endedBefore := application.ended()
	if !slices.Equal(dropped, application.dropped) {
		s.shared.tidyLocked(application)
		s.live.loseIf(func(o *output) bool { return o.application == application && dropped.Contains(o.key.Shuffle) })
	}
	application.name = lease.Name
	application.dropped = dropped
	if application.ended() && !endedBefore {
		news = "application ended"
	}
	for number, shuffle := range application.shuffles {
		if dropped.Contains(number) {
			delete(application.shuffles, number)
			s.freeLocked(shuffle)
		}
	}
	return news, nil
}

func (s *Store) applicationsByDirectory() map[string]*application {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	byDirectory := make(map[string]*application, len(s.applications))
	for _, application := range s.applications {
		byDirectory[application.directory] = application
	}
	return byDirectory
}

func (s *Store) expireLeases(now time.Time) {
	abandoned := make(map[protocol.ApplicationID]string)
	s.mutex.Lock()
	for id, application := range s.applications {
		if now.Before(application.expires) {
			continue
		}
		if !application.ended() {
			abandoned[id] = application.name
		}
		delete(s.applications, id)
		for _, shuffle := range application.shuffles {
			s.freeLocked(shuffle)
		}
	}
	s.live.loseIf(func(o *output) bool { return s.applications[o.key.application] != o.application })
	s.mutex.Unlock()
	for id, name := range abandoned {
		s.config.Logger.Warn().Stringer("application", id).Str("name", name).Msg("lease ran out: data freed")
	}
}
