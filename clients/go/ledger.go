package client

import (
	"fmt"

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
	byID       map[batchKey]int
	incomplete int
	unplaced   int
}

type streamKey struct {
	attempt   uint64
	partition uint32
}

type batchKey struct {
	stream   *streamState
	sequence uint32
}

type streamState struct {
	batches, lastBatches uint64
	last, highest        uint32
	// ordered counts the batches that have their turn in the order of delivery.
	ordered uint32
}

func (s *streamState) complete() bool {
	return s.lastBatches == 1 && s.last == s.highest && s.batches == uint64(s.last)+1
}

// place is where a copy's payload is. The zero value is nowhere.
type place struct {
	worker *worker
	run    protocol.RunID
	offset uint64
}

type entry struct {
	protocol.Batch
	place
	stream *streamState
}

func newLedger(expected []Stream) *ledger {
	l := &ledger{streams: make(map[streamKey]*streamState, len(expected)), byID: make(map[batchKey]int, len(expected))}
	states := make([]streamState, len(expected))
	for index, stream := range expected {
		l.streams[streamKey{attempt: stream.Attempt.ID, partition: stream.Partition}] = &states[index]
	}
	l.incomplete = len(l.streams)
	return l
}

// offer considers one copy of a batch.
func (l *ledger) offer(batch protocol.Batch, at place) {
	stream := l.streams[streamKey{attempt: batch.Attempt, partition: batch.Partition}]
	if stream == nil {
		return
	}
	key := batchKey{stream: stream, sequence: batch.Sequence}
	if index, known := l.byID[key]; known {
		if accepted := &l.entries[index]; accepted.worker == nil && accepted.Batch == batch {
			accepted.place = at
			l.unplaced--
		}
		return
	}
	l.byID[key] = len(l.entries)
	l.entries = append(l.entries, entry{Batch: batch, place: at, stream: stream})
	if stream.complete() {
		l.incomplete++
	}
	stream.batches++
	stream.highest = max(stream.highest, batch.Sequence)
	if batch.Flags&protocol.FlagLast != 0 {
		stream.lastBatches++
		stream.last = batch.Sequence
	}
	if stream.complete() {
		l.incomplete--
	}
}

// unplace gives up the accepted copy of a batch.
func (l *ledger) unplace(index int) {
	if l.entries[index].worker != nil {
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
			next, more := l.byID[batchKey{stream: stream, sequence: stream.ordered}]
			if !more || (next > listed && l.entries[index].Flags&protocol.FlagContinued == 0) {
				break
			}
			index = next
		}
	}
	return order
}
