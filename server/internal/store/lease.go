package store

import (
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

// maxApplications counts those that ended less than a lease ago too: they are remembered, so that
// their late pushes are refused.
const maxApplications = 65536

type application struct {
	name     string
	expires  time.Time
	dropped  protocol.ShuffleSet
	shuffles map[uint64]*shuffle
}

func (a *application) ended() bool {
	return len(a.dropped) == 1 && a.dropped[0] == protocol.AllShuffles
}

// applicationLocked finds an application, or grants a new one its first lease. That is how a
// restarted worker takes pushes before the next renewal.
func (s *Store) applicationLocked(id protocol.ApplicationID) (*application, error) {
	if known := s.applications[id]; known != nil {
		return known, nil
	}
	if len(s.applications) >= maxApplications {
		return nil, protocol.Errorf(protocol.StatusOverloaded, "the worker has its limit of %d applications", maxApplications)
	}
	added := &application{expires: s.config.Now().Add(s.config.Lease), shuffles: make(map[uint64]*shuffle)}
	s.applications[id] = added
	return added, nil
}

// Renew grants an application a new lease, whose length it returns, and frees its dropped shuffles.
func (s *Store) Renew(id protocol.ApplicationID, lease protocol.Lease) (time.Duration, error) {
	news, err := s.renew(id, lease)
	if news != "" {
		s.config.Logger.Info().Stringer("application", id).Str("name", lease.Name).Msg(news)
	}
	return s.config.Lease, err
}

func (s *Store) renew(id protocol.ApplicationID, lease protocol.Lease) (news string, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	application, err := s.applicationLocked(id)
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

func (s *Store) expireLeases() {
	abandoned := make(map[protocol.ApplicationID]string)
	now := s.config.Now()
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
	s.mutex.Unlock()
	for id, name := range abandoned {
		s.config.Logger.Warn().Stringer("application", id).Str("name", name).Msg("lease ran out: data freed")
	}
}
