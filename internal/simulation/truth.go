package simulation

import (
	"slices"
	"time"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
)

// truth knows where the copies of each batch are, from the acknowledgements on the wire and the bytes
// of the files. Only a fault takes a copy away, so one that a worker loses by itself is still expected.
// It is guarded by world.mutex.
type truth struct {
	tokens []protocol.Token
	// lengths counts the batches of each stream.
	lengths       map[streamID]uint32
	segments      map[uint64]*segment
	inFiles       map[batchID][]*segment
	sharedOutages []*outage
}

func newTruth() truth {
	return truth{
		lengths:  make(map[streamID]uint32),
		segments: make(map[uint64]*segment),
		inFiles:  make(map[batchID][]*segment),
	}
}

type streamID struct {
	application protocol.ApplicationID
	attempt     uint64
	partition   uint32
}

type batchID struct {
	stream   streamID
	sequence uint32
}

func identify(application protocol.ApplicationID, batch protocol.Batch) batchID {
	return batchID{streamID{application, batch.Attempt, batch.Partition}, batch.Sequence}
}

// segment is the content of a spill file. A file that is damaged anywhere counts as gone.
type segment struct {
	writer          *machine
	shared, damaged bool
	failedReads     int
}

// failedToRead also counts a file as gone that has failed three times, or at a start.
func (s *segment) failedToRead(atStart bool) {
	s.failedReads++
	s.damaged = s.damaged || atStart || s.failedReads >= 3
}

// outage is a time in which a worker or the shared storage does not answer.
type outage struct {
	// end is zero while it is not known.
	start, end time.Time
	// silent limits the outage to the process and the life of one connection.
	silent *connection
}

func newOutage(span time.Duration) *outage {
	return &outage{start: time.Now(), end: time.Now().Add(span)}
}

func (m *machine) addOutageLocked(added *outage) {
	m.outages = append(m.outages, added)
	m.world.faults.spans = append(m.world.faults.spans, added)
}

// measure adds up the parts of outages that a process has met since some time, and says when the last ended.
func measure(outages []*outage, by *process, since time.Time) (total time.Duration, latest time.Time) {
	for _, outage := range outages {
		end := outage.end
		if outage.silent != nil {
			if end = outage.silent.clientClosed; outage.silent.process != by {
				continue
			}
		}
		if end.IsZero() || end.After(time.Now()) {
			end = time.Now()
		}
		total += max(min(end.Sub(outage.start), end.Sub(since)), 0)
		if end.After(latest) {
			latest = end
		}
	}
	return total, latest
}

// excuse reports whether outages entitle a read to give up: they reach into it, and add up to half
// the patience since shortly before it.
func excuse(outages []*outage, reader *process, began time.Time) bool {
	total, latest := measure(outages, reader, began.Add(-patience))
	// A worker takes 10 seconds to trust a file again.
	return total >= patience/2 && began.Sub(latest) <= 10*time.Second
}

// isLost reports whether some batch of the streams has no copy that a read could be expected to get.
func (w *world) isLost(reader *process, began time.Time, streams []client.Stream) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	application := reader.client.Token().Application()
	for _, stream := range streams {
		id := streamID{application, stream.Attempt.ID, stream.Partition}
		for sequence := range w.truth.lengths[id] {
			if !w.hasCopyLocked(batchID{id, sequence}, reader, began) {
				return true
			}
		}
	}
	return false
}

func (w *world) hasCopyLocked(id batchID, reader *process, began time.Time) bool {
	// A copy that arrives damaged twice cannot be told from one that is.
	garbles := func(m *machine) bool { return reader.flips[m] >= 2 }
	answers := func(m *machine) bool { return !excuse(m.outages, reader, began) && !garbles(m) }
	sharedAnswers := !excuse(w.truth.sharedOutages, reader, began) && !slices.ContainsFunc(w.machines, garbles) &&
		(reader.readsDirectly || slices.ContainsFunc(w.machines, answers))
	inMemory := func(m *machine) bool { return m.inMemory[id] > 0 && answers(m) }
	inFile := func(s *segment) bool { return !s.damaged && (answers(s.writer) || s.shared && sharedAnswers) }
	return slices.ContainsFunc(w.machines, inMemory) || slices.ContainsFunc(w.truth.inFiles[id], inFile)
}

// mayTimeOut reports whether faults have lasted for half of a client's timeout since some work began.
func (w *world) mayTimeOut(by *process, began time.Time) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	total, _ := measure(w.faults.spans, by, began)
	return total >= client.DefaultTimeout/2
}

// mayStartAgain reports whether a read can have met a fault, or a damaged file.
func (w *world) mayStartAgain(by *process, began time.Time) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, segment := range w.truth.segments {
		if segment.damaged {
			return true
		}
	}
	_, latest := measure(w.faults.spans, by, began)
	return !latest.Before(began)
}
