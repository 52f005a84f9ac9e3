package store

import (
	"errors"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// stagingBytes holds the largest table.
	stagingBytes = 512 << 10
	// copyBelowBytes is the size under which copying a piece is cheaper than an entry in a writev.
	copyBelowBytes = 2 << 10
	maxGatherBytes = 1 << 20
	// MaxPieces bounds the result of [Reader.Gather], below the limit of a writev.
	MaxPieces = 1000
)

var errCancelled = errors.New("the connection closed")

// readersFor is how many reads can be in progress. Half of them may wait for any one disk.
func readersFor(memoryBytes int) int {
	return min(max(memoryBytes/64/stagingBytes, 4), 128)
}

// Reader is a turn at reading, with its part of the read reserve. Turns are few, so release one
// before waiting for a client: a stalled client then holds no memory at all.
type Reader struct {
	store   *Store
	staging []byte
	source  fileSource
	held    []tier

	pieces        [][]byte
	gatheredBytes int
	stagedBytes   int
	// lastIsStaged says that the last piece ends where the next staged bytes go.
	lastIsStaged bool
}

// NewReader waits for a turn at reading.
func (s *Store) NewReader(cancel <-chan struct{}) (*Reader, error) {
	select {
	case reader := <-s.readers:
		return reader, nil
	case <-cancel:
		return nil, errCancelled
	}
}

// Release ends the turn. The gathered pieces are void from here on.
func (r *Reader) Release() {
	r.source.use(nil)
	for _, tier := range r.held {
		tier.release()
	}
	clear(r.held)
	r.held = r.held[:0]
	r.pieces = r.pieces[:0]
	r.gatheredBytes = 0
	r.stagedBytes = 0
	r.lastIsStaged = false
	r.store.readers <- r
}

// Check makes sure that the store has all the ranges, before a reply promises them.
func (r *Reader) Check(caller Caller, fetch protocol.Fetch) error {
	if err := r.store.adopt(caller, fetch.Shuffle, false); err != nil {
		return err
	}
	return r.visit(caller, fetch, func(tier, spill.Entry, protocol.Range) (bool, error) { return true, nil })
}

// Gather returns the first bytes of the ranges, as many as suit one write. Large pieces point into
// the segments' own memory.
func (r *Reader) Gather(caller Caller, fetch protocol.Fetch) ([][]byte, error) {
	err := r.visit(caller, fetch, func(tier tier, entry spill.Entry, wanted protocol.Range) (bool, error) {
		end := r.gatheredBytes + int(wanted.Bytes)
		err := tier.gather(r, entry, wanted)
		return r.gatheredBytes == end && !r.full(), err
	})
	return r.pieces, err
}

// CountFetched adds to the bytes that clients have fetched.
func (s *Store) CountFetched(bytes int) {
	s.fetchedBytes.Add(uint64(bytes))
}

// visit finds and checks each range, and passes it on until action returns false.
func (r *Reader) visit(
	caller Caller, fetch protocol.Fetch, action func(tier, spill.Entry, protocol.Range) (bool, error),
) error {
	var current *segment
	var tier tier
	for _, wanted := range fetch.Ranges {
		if current == nil || current.id != wanted.Run.Segment {
			var err error
			if current, tier, err = r.hold(caller, fetch.Shuffle, wanted.Run); err != nil {
				return err
			}
		}
		if int(wanted.Run.Number) >= tier.prepare() {
			return missing(wanted.Run)
		}
		tier.settle(int(wanted.Run.Number), time.Time{})
		run, err := tier.run(r, int(wanted.Run.Number))
		if err != nil {
			return r.store.readFailed(current, err)
		}
		if wanted.Offset > run.Bytes || uint64(wanted.Bytes) > run.Bytes-wanted.Offset {
			return protocol.Errorf(protocol.StatusMalformed,
				"%d bytes at offset %d are outside %s, which has %d", wanted.Bytes, wanted.Offset, wanted.Run, run.Bytes)
		}
		more, err := action(tier, run, wanted)
		if err != nil {
			return r.store.readFailed(current, err)
		}
		if !more {
			break
		}
	}
	return nil
}

// hold keeps a run's tier until the turn ends.
func (r *Reader) hold(caller Caller, number uint64, run protocol.RunID) (*segment, tier, error) {
	r.store.mutex.Lock()
	defer r.store.mutex.Unlock()
	shuffle, err := r.store.findShuffleLocked(caller, number)
	if err != nil {
		return nil, nil, err
	}
	if shuffle == nil || shuffle.byID[run.Segment] == nil || !r.store.readableLocked(shuffle.byID[run.Segment]) {
		return nil, nil, missing(run)
	}
	found := shuffle.byID[run.Segment]
	tier := r.store.acquireLocked(found)
	r.held = append(r.held, tier)
	return found, tier, nil
}

func missing(run protocol.RunID) error {
	return protocol.Errorf(protocol.StatusMissing, "the worker does not have %s", run)
}

func (r *Reader) full() bool {
	return r.gatheredBytes >= maxGatherBytes || len(r.pieces) >= MaxPieces || r.stagedBytes == len(r.staging)
}

// add appends a piece of a held tier, and reports whether there is room for another.
func (r *Reader) add(piece []byte) bool {
	if len(piece) < copyBelowBytes {
		copy(r.stage(len(piece)), piece)
	} else {
		r.pieces = append(r.pieces, piece)
		r.gatheredBytes += len(piece)
		r.lastIsStaged = false
	}
	return !r.full()
}

// stage appends up to so many bytes of the staging memory, for the caller to fill.
func (r *Reader) stage(bytes int) []byte {
	room := r.staging[r.stagedBytes:]
	room = room[:min(bytes, len(room))]
	if r.lastIsStaged {
		last := &r.pieces[len(r.pieces)-1]
		*last = (*last)[:len(*last)+len(room)]
	} else {
		r.pieces = append(r.pieces, room)
	}
	r.lastIsStaged = true
	r.stagedBytes += len(room)
	r.gatheredBytes += len(room)
	return room
}
