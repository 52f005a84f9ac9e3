package client

import (
	"errors"
	"fmt"
	"io"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/sortengine"
)

// cursorFetchesAhead lets one fetch travel while the one before it is merged.
const cursorFetchesAhead = 2

// cursor is a [sortengine.Source] of the accepted records of one sorted run.
type cursor struct {
	sortedRun
	locator    *locator
	fetchBytes int

	// wanted has the chunks that may hold accepted records. Those before requested are in the queue, and
	// those before opened are done with, but for rest.
	wanted            []placedChunk
	requested, opened int
	queue             fetchQueue
	raw               unpacker
	rest              []byte

	verifier sortengine.Verifier
	stall    stall
	doubted  bool
}

type placedChunk struct {
	protocol.Chunk
	offset uint64
}

// wantedChunks skips those that have only other attempts' or other maps' records. A sort keeps equal
// keys in the order of their maps, so the readers of a skewed partition each fetch their own part.
func (r sortedRun) wantedChunks() (wanted []placedChunk) {
	acceptedBefore := make([]int, len(r.accepted)+1)
	for index, accepted := range r.accepted {
		acceptedBefore[index+1] = acceptedBefore[index]
		if accepted {
			acceptedBefore[index+1]++
		}
	}
	offset := uint64(len(r.table))
	for index := range r.table.Chunks() {
		chunk := r.table.Chunk(index)
		if chunk.StoredBytes > 0 && acceptedBefore[int(chunk.HighestBatch)+1] > acceptedBefore[chunk.LowestBatch] {
			wanted = append(wanted, placedChunk{Chunk: chunk, offset: offset})
		}
		offset += uint64(chunk.StoredBytes)
	}
	return wanted
}

// newCursor starts to fetch at once, so that the cursors of a merge wait together.
func newCursor(run sortedRun, locator *locator, fetcher *fetcher, fetchBytes int) *cursor {
	c := &cursor{sortedRun: run, locator: locator, fetchBytes: fetchBytes, wanted: run.wantedChunks()}
	c.queue.fetcher = fetcher
	c.verifier.Reset(run.table.Len())
	if len(c.wanted) > 0 {
		c.startFetch()
	}
	return c
}

func (c *cursor) Next() (key, value []byte, err error) {
	for {
		for len(c.rest) > 0 {
			// The verifier has parsed these bytes, and checked their batches.
			batch, key, value, size, _ := sortengine.ParseChunkRecord(c.rest)
			c.rest = c.rest[size:]
			if c.accepted[batch] {
				return key, value, nil
			}
		}
		if c.opened == len(c.wanted) {
			return nil, nil, c.finish()
		}
		if err := c.openChunk(); err != nil {
			return nil, nil, err
		}
	}
}

func (c *cursor) openChunk() error {
	chunk := c.wanted[c.opened]
	payload, err := c.payload(chunk)
	if err != nil {
		return c.recover(err)
	}
	c.opened++
	c.stall = stall{}
	c.doubted = false
	data, err := c.raw.unpack(payload, chunk.RawBytes)
	if err == nil {
		err = c.verifier.Check(data)
	}
	if err != nil {
		return c.giveUp(err)
	}
	c.rest = data
	return nil
}

func (c *cursor) payload(chunk placedChunk) ([]byte, error) {
	for c.queue.pending() < cursorFetchesAhead && c.requested < len(c.wanted) {
		c.startFetch()
	}
	payload, err := c.queue.take(chunk.StoredBytes)
	if err != nil {
		return nil, err
	}
	if protocol.ChecksumOf(payload) != chunk.Checksum {
		return nil, errBadChunk
	}
	return payload, nil
}

var errBadChunk = protocol.Errorf(protocol.StatusCorrupt, "bad checksum on a chunk")

func (c *cursor) startFetch() {
	request := newFetch(c.route())
	for ; c.requested < len(c.wanted); c.requested++ {
		chunk := c.wanted[c.requested]
		if request.bytes > 0 && !request.hasRoom(chunk.StoredBytes, c.fetchBytes) {
			break
		}
		request.add(place{run: c.listedRun, offset: chunk.offset}, chunk.StoredBytes)
	}
	c.queue.start(request)
}

// recover prepares to ask for the same chunk again. No other copy can stand in for this run.
func (c *cursor) recover(cause error) error {
	client, remedy := c.locator.shuffle.client, protocol.RemedyFor(cause)
	badChunk := errors.Is(cause, errBadChunk)
	switch {
	case c.locator.ctx.Err() != nil || remedy == protocol.CallersMistake:
		return cause
	case badChunk && c.doubted:
		return c.giveUp(cause)
	}
	c.locator.follow(c.listedRun)
	switch worker := c.route().worker; {
	case worker == nil && c.stall.outlasts(client.patience()):
		return c.giveUp(cause)
	case worker != nil && (remedy == protocol.CopyLost || worker.givenUp() || c.stall.outlasts(client.config.Timeout)):
		return c.locator.explain(cause)
	}
	c.doubted = badChunk
	c.queue.drop()
	c.requested = c.opened
	return c.stall.backOff(c.locator.ctx)
}

// giveUp ends the read for a run that is damaged.
func (c *cursor) giveUp(cause error) error {
	c.locator.shuffle.client.damage.add(place{run: c.listedRun})
	return c.locator.explain(fmt.Errorf("%s: %w", c.id, cause))
}

// finish holds what the run gave against what the writers sent.
func (c *cursor) finish() error {
	for index, tally := range c.verifier.Tallies() {
		batch := c.table.Batch(index)
		if c.accepted[index] && tally != (sortengine.Tally{Records: int(batch.Records), Digest: batch.Digest}) {
			return c.giveUp(fmt.Errorf("the records of %s do not match its digest", &batch))
		}
	}
	return io.EOF
}
