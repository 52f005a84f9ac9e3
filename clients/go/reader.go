package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// A reader keeps fetchesAhead requests unanswered, of about fetchBytes each.
	fetchBytes   = 1 << 20
	fetchesAhead = 4
)

// Batch is some records of one stream.
type Batch struct {
	Stream Stream
	// Data is valid until the reader's next call.
	Data []byte
	// Records counts those that end in this batch.
	Records int
	// Continued says that the data ends inside a record, which the next batch goes on with.
	Continued bool
}

// Reader returns the batches of some streams. Each stream comes in its own order, but streams
// interleave. After an error every call returns that error.
type Reader struct {
	locator *locator
	codec   protocol.Codec
	err     error

	// order has the indexes in the ledger of the batches to deliver. Those before requested are in
	// the queue, and those before delivered are done with.
	order                []int
	requested, delivered int
	queue                fetchQueue
	raw                  unpacker

	stall stall
	// doubted is the copy that has failed its checksum once.
	doubted damagedCopy
}

// NewReader finds all batches of the expected streams, or returns an error: [ErrLost] if they no
// longer exist. Ending ctx ends the reader's waits. Finish with Close.
func (s *Shuffle) NewReader(ctx context.Context, expected []Stream) (*Reader, error) {
	locator := newLocator(ctx, s, expected)
	if err := locator.locate(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(locator.ledger.entries, func(e entry) bool { return e.Flags&protocol.FlagKeyed != 0 }) {
		return nil, fmt.Errorf("shuffle %d has keyed records: read it with a SortedReader", s.number)
	}
	return newRawReader(locator), nil
}

// newRawReader reads the batches that a complete ledger has in raw runs.
func newRawReader(locator *locator) *Reader {
	locator.committed = true
	return &Reader{
		locator: locator,
		queue:   fetchQueue{fetcher: newFetcher(locator.ctx, locator.shuffle)},
		codec:   protocol.Codec{Seed: locator.shuffle.seed},
		order: slices.DeleteFunc(locator.ledger.deliveryOrder(), func(index int) bool {
			// An empty batch only marks the end of its stream.
			listed := &locator.ledger.entries[index]
			return listed.run.sorted || (listed.RawBytes == 0 && listed.Records == 0)
		}),
	}
}

// Next returns the next batch, or io.EOF after the last. Data can still turn out to be lost here.
func (r *Reader) Next() (Batch, error) {
	for r.err == nil {
		if r.delivered == len(r.order) {
			r.err = io.EOF
			break
		}
		next := r.entry(r.delivered)
		payload, err := r.payload(next)
		if err != nil {
			r.err = r.recover(next.run, err)
			continue
		}
		r.delivered++
		r.stall = stall{}
		var batch Batch
		if batch, r.err = r.open(next, payload); r.err == nil {
			return batch, nil
		}
	}
	return Batch{}, r.err
}

// Close frees the reader's connections and buffers. The data stays, and can be read again.
func (r *Reader) Close() {
	r.dropFetches()
	r.err = errClosed
}

func (r *Reader) entry(position int) *entry {
	return &r.locator.ledger.entries[r.order[position]]
}

// payload returns the checked payload of the next batch.
func (r *Reader) payload(next *entry) ([]byte, error) {
	for r.queue.pending() < fetchesAhead && r.requested < len(r.order) {
		r.startFetch()
	}
	payload, err := r.queue.take(next.StoredBytes)
	if err != nil {
		return nil, err
	}
	if err := r.codec.Verify(&next.Batch, payload); err != nil {
		// The first time, the damage may have happened on the way.
		if r.doubted == next.identity() {
			r.locator.shuffle.client.damage.add(next.place)
		}
		r.doubted = next.identity()
		return nil, fmt.Errorf("%s: %w", next.run.id, err)
	}
	return payload, nil
}

// startFetch asks for as many of the next batches as suit one request by one route.
func (r *Reader) startFetch() {
	run := r.entry(r.requested).run
	request := newFetch(run.route())
	for ; r.requested < len(r.order); r.requested++ {
		next := r.entry(r.requested)
		if (next.run != run && next.run.route() != request.route) || !request.hasRoom(next.StoredBytes, fetchBytes) {
			break
		}
		run = next.run
		request.add(next.place, next.StoredBytes)
	}
	if request.directory != nil && r.queue.fetcher.files[request.route] == nil {
		// Files are read one after another.
		r.queue.fetcher.closeFiles()
	}
	r.queue.start(request)
}

func (r *Reader) open(next *entry, payload []byte) (Batch, error) {
	// The checksum is right, so this is how the batch was written, and no other copy is better.
	payload, err := r.raw.unpack(payload, next.RawBytes)
	if err != nil {
		return Batch{}, fmt.Errorf("%s: %w", next.String(), err)
	}
	return Batch{
		Stream:    Stream{Attempt: Attempt{ID: next.Attempt, Map: next.Map}, Partition: next.Partition},
		Data:      payload,
		Records:   int(next.Records),
		Continued: next.Flags&protocol.FlagContinued != 0,
	}, nil
}

// unpacker is the buffer for one decompressed payload at a time.
type unpacker []byte

func (u *unpacker) unpack(payload []byte, rawBytes uint32) ([]byte, error) {
	if len(payload) == int(rawBytes) {
		return payload, nil
	}
	*u = slices.Grow((*u)[:0], int(rawBytes))[:rawBytes]
	return *u, protocol.Decompress(*u, payload)
}

// recover locates anew the batches that were listed in the same place as a run that failed. That
// covers a cut connection, a restart, a drain, a lost run and a damaged copy alike.
func (r *Reader) recover(failed *listedRun, cause error) error {
	ctx, shuffle := r.locator.ctx, r.locator.shuffle
	if ctx.Err() != nil || protocol.RemedyFor(cause) == protocol.CallersMistake {
		return cause
	}
	if failed.worker == nil && r.stall.outlasts(shuffle.client.patience()) {
		// Its table can be read and its payloads cannot, so every listing would offer it again.
		shuffle.client.damage.add(place{run: failed})
		r.stall = stall{}
	}
	if r.stall.outlasts(shuffle.client.config.Timeout) {
		return fmt.Errorf("cannot fetch from shuffle %d: %w", shuffle.number, cause)
	}
	r.dropFetches()
	for _, index := range r.order[r.delivered:] {
		if r.locator.ledger.entries[index].run.worker == failed.worker {
			r.locator.ledger.unplace(index)
		}
	}
	if err := r.stall.backOff(ctx); err != nil {
		return err
	}
	err := r.locator.locate()
	if errors.Is(err, ErrLost) {
		return r.locator.explain(cause)
	}
	return err
}

func (r *Reader) dropFetches() {
	r.queue.fetcher.reset()
	r.queue.drop()
	r.requested = r.delivered
}
