package client

import (
	"fmt"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
)

// ledger is a reader's proof that it has every expected batch exactly once. It does no I/O.
//
// It accepts the first copy of each batch of an expected stream. A stream is complete when it has one
// last batch, all sequences before it and none after. If a copy turns out to be lost, its batch stays
// in the ledger with no place, and the next copy that is offered takes over.
type ledger struct {
	streams map[streamKey]*streamState
	// entries are in the order of their acceptance.
	entries    []entry
	incomplete int
	unplaced   int
}

type streamKey struct {
	attempt   uint64
	partition uint32
}

type streamState struct {
	// unbroken has the entries of the sequences from 0 up to the first gap, and early the rest.
	unbroken          []int
	early             map[uint32]int
	lastBatches, last uint32
	// ordered counts the batches that have their turn in the order of delivery.
	ordered uint32
}

func (s *streamState) complete() bool {
	return s.lastBatches == 1 && len(s.early) == 0 && len(s.unbroken) == int(s.last)+1
}

func (s *streamState) find(sequence uint32) (index int, known bool) {
	if int(sequence) < len(s.unbroken) {
		return s.unbroken[sequence], true
	}
	index, known = s.early[sequence]
	return index, known
}

func (s *streamState) add(batch *protocol.Batch, index int) {
	if batch.Flags&protocol.FlagLast != 0 {
		s.lastBatches++
		s.last = batch.Sequence
	}
	if int(batch.Sequence) > len(s.unbroken) {
		if s.early == nil {
			s.early = make(map[uint32]int)
		}
		s.early[batch.Sequence] = index
		return
	}
	for known := true; known; index, known = s.early[uint32(len(s.unbroken))] {
		delete(s.early, uint32(len(s.unbroken)))
		s.unbroken = append(s.unbroken, index)
	}
}

type entry struct {
	protocol.Batch
	place
	stream *streamState
}

func newLedger(expected []Stream) *ledger {
	l := &ledger{streams: make(map[streamKey]*streamState, len(expected)), entries: make([]entry, 0, len(expected))}
	states := make([]streamState, len(expected))
	for index, stream := range expected {
		l.streams[streamKey{attempt: stream.Attempt.ID, partition: stream.Partition}] = &states[index]
	}
	l.incomplete = len(l.streams)
	return l
}

// offer considers one copy of a batch, and reports whether it is accepted.
func (l *ledger) offer(batch protocol.Batch, at place) bool {
	stream := l.streams[streamKey{attempt: batch.Attempt, partition: batch.Partition}]
	if stream == nil {
		return false
	}
	if index, known := stream.find(batch.Sequence); known {
		accepted := &l.entries[index]
		if accepted.run != nil || accepted.Batch != batch {
			return false
		}
		accepted.place = at
		l.unplaced--
		return true
	}
	if stream.complete() {
		l.incomplete++
	}
	stream.add(&batch, len(l.entries))
	if len(l.entries) == cap(l.entries) {
		// Doubling copies less than append's own growth, which slows down for large slices.
		l.entries = slices.Grow(l.entries, len(l.entries))
	}
	l.entries = append(l.entries, entry{Batch: batch, place: at, stream: stream})
	if stream.complete() {
		l.incomplete--
	}
	return true
}

// unplace gives up the accepted copy of a batch.
func (l *ledger) unplace(index int) {
	if l.entries[index].run != nil {
		l.entries[index].place = place{}
		l.unplaced++
	}
}

func (l *ledger) complete() bool {
	return l.incomplete == 0 && l.unplaced == 0
}

// shortfall says what keeps the ledger from being complete.
func (l *ledger) shortfall() string {
	for key, stream := range l.streams {
		if !stream.complete() {
			return fmt.Sprintf("%d of %d streams are incomplete, such as attempt %d's in partition %d",
				l.incomplete, len(l.streams), key.attempt, key.partition)
		}
	}
	return fmt.Sprintf("%d batches have no readable copy", l.unplaced)
}

// deliveryOrder returns the entries' indexes in the order of PROTOCOL.md: as listed, but with each
// stream in sequence, and continued records in one piece. Call it once, on a complete ledger.
func (l *ledger) deliveryOrder() []int {
	order := make([]int, 0, len(l.entries))
	for listed := range l.entries {
		stream := l.entries[listed].stream
		for index := listed; l.entries[index].Sequence == stream.ordered; {
			order = append(order, index)
			stream.ordered++
			next, more := stream.find(stream.ordered)
			if !more || (next > listed && l.entries[index].Flags&protocol.FlagContinued == 0) {
				break
			}
			index = next
		}
	}
	return order
}
