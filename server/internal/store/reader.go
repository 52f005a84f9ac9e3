package store

import (
	"errors"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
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

// readersFor is how many reads can be in progress. Reads from memory are short, so this is really
// the number of disk reads in flight.
func readersFor(memoryBytes int) int {
	return min(max(memoryBytes/64/stagingBytes, 2), 128)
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
func (r *Reader) Check(scope protocol.Scope, ranges []protocol.Range) error {
	return r.visit(scope, ranges, func(tier, protocol.Range) (bool, error) { return true, nil })
}

// Gather returns the first bytes of the ranges, as many as suit one write. Large pieces point into
// the segments' own memory.
func (r *Reader) Gather(scope protocol.Scope, ranges []protocol.Range) ([][]byte, error) {
	err := r.visit(scope, ranges, func(tier tier, wanted protocol.Range) (bool, error) {
		end := r.gatheredBytes + int(wanted.Bytes)
		err := tier.gather(r, wanted)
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
	scope protocol.Scope, ranges []protocol.Range, action func(tier, protocol.Range) (bool, error),
) error {
	var current *segment
	var tier tier
	for _, wanted := range ranges {
		if current == nil || current.id != wanted.Run.Segment {
			var err error
			if current, tier, err = r.hold(scope, wanted.Run); err != nil {
				return err
			}
		}
		if int(wanted.Run.Number) >= tier.prepare() {
			return missing(wanted.Run)
		}
		tier.settle(int(wanted.Run.Number), time.Time{})
		run, err := tier.run(r, int(wanted.Run.Number))
		if err != nil {
			return r.store.discardDamaged(current, err)
		}
		if wanted.Offset > run.Bytes || uint64(wanted.Bytes) > run.Bytes-wanted.Offset {
			return protocol.Errorf(protocol.StatusMalformed,
				"%d bytes at offset %d are outside %s, which has %d", wanted.Bytes, wanted.Offset, wanted.Run, run.Bytes)
		}
		more, err := action(tier, wanted)
		if err != nil {
			return r.store.discardDamaged(current, err)
		}
		if !more {
			break
		}
	}
	return nil
}

// hold keeps a run's tier until the turn ends.
func (r *Reader) hold(scope protocol.Scope, run protocol.RunID) (*segment, tier, error) {
	r.store.mutex.Lock()
	defer r.store.mutex.Unlock()
	shuffle, err := r.store.findShuffleLocked(scope)
	if err != nil {
		return nil, nil, err
	}
	if shuffle == nil || shuffle.byID[run.Segment] == nil || shuffle.byID[run.Segment].empty() {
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

// discardDamaged gives up a segment whose file cannot be read. Readers then find it missing, and the
// engine makes the data again.
func (s *Store) discardDamaged(damaged *segment, cause error) error {
	s.mutex.Lock()
	first := damaged.tier != nil
	s.removeLocked(damaged)
	s.mutex.Unlock()
	if first {
		s.damagedFiles.Add(1)
		scope := damaged.shuffle.scope
		s.config.Logger.Error().Stringer("application", scope.Application).Uint64("shuffle", scope.Shuffle).
			Err(cause).Msg("spill file unreadable: its data is lost")
	}
	return protocol.Errorf(protocol.StatusMissing, "the worker cannot read segment %016x: %v", damaged.id, cause)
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
