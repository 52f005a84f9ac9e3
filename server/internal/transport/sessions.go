package transport

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// maxStrangers may be connected with no Hello accepted. At that number the oldest makes room for a
	// new connection, once it has had strangerGrace: peers that only connect cannot keep clients out.
	maxStrangers  = 1024
	strangerGrace = time.Second
)

// sessions has the open connections, and shares out the limit on them.
type sessions struct {
	strangerLimit, applicationLimit int
	lentBytes                       atomic.Int64
	strangersBuffers                bufferAccount

	mutex sync.Mutex
	all   map[*session]*registration
	// strangers has registrations, oldest first.
	strangers     list.List
	byApplication map[protocol.ApplicationID]*applicationUse
}

type applicationUse struct {
	connections int
	buffers     bufferAccount
}

type registration struct {
	link   link
	opened time.Time
	// stranger is nil once the session is welcomed or pushed out.
	stranger    *list.Element
	application *protocol.ApplicationID
}

func newSessions(maxConnections int) *sessions {
	r := &sessions{
		strangerLimit:    min(maxStrangers, (maxConnections+1)/2),
		applicationLimit: maxConnections - maxConnections/4,
		all:              make(map[*session]*registration),
		byApplication:    make(map[protocol.ApplicationID]*applicationUse),
	}
	r.strangersBuffers.allLentBytes = &r.lentBytes
	return r
}

func (r *sessions) count() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.all)
}

func (r *sessions) snapshot() []*session {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Collect(maps.Keys(r.all))
}

// makeRoomForStranger reports whether another connection can be added now.
func (r *sessions) makeRoomForStranger(now time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.strangers.Len() < r.strangerLimit || r.evictLocked(now)
}

// evictStranger reports whether there was one that has had its time.
func (r *sessions) evictStranger(now time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.strangers.Len() > 0 && r.evictLocked(now)
}

func (r *sessions) evictLocked(now time.Time) bool {
	oldest := r.strangers.Front().Value.(*registration)
	if now.Sub(oldest.opened) < strangerGrace {
		return false
	}
	r.leaveStrangersLocked(oldest)
	oldest.link.cut()
	return true
}

func (r *sessions) leaveStrangersLocked(leaving *registration) {
	if leaving.stranger != nil {
		r.strangers.Remove(leaving.stranger)
		leaving.stranger = nil
	}
}

func (r *sessions) add(added *session, now time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	entry := &registration{link: added.link, opened: now}
	entry.stranger = r.strangers.PushBack(entry)
	r.all[added] = entry
}

func (r *sessions) welcome(welcomed *session, application protocol.ApplicationID) (*bufferAccount, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	use := r.byApplication[application]
	if use == nil {
		use = &applicationUse{buffers: bufferAccount{allLentBytes: &r.lentBytes}}
		r.byApplication[application] = use
	}
	if use.connections >= r.applicationLimit {
		return nil, protocol.Errorf(protocol.StatusOverloaded,
			"the application has its limit of %d connections to this worker", r.applicationLimit)
	}
	use.connections++
	entry := r.all[welcomed]
	entry.application = &application
	r.leaveStrangersLocked(entry)
	return &use.buffers, nil
}

func (r *sessions) remove(removed *session) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	entry := r.all[removed]
	delete(r.all, removed)
	r.leaveStrangersLocked(entry)
	if entry.application == nil {
		return
	}
	use := r.byApplication[*entry.application]
	if use.connections--; use.connections == 0 {
		delete(r.byApplication, *entry.application)
	}
}
