package client

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

// fetch is one Fetch request, and then its reply.
type fetch struct {
	worker *worker
	ranges []protocol.Range
	bytes  int

	data []byte
	done bool
	err  error
}

var fetches = sync.Pool{New: func() any { return new(fetch) }}

func newFetch(worker *worker) *fetch {
	f := fetches.Get().(*fetch)
	*f = fetch{worker: worker, ranges: f.ranges[:0], data: f.data[:0]}
	return f
}

func (f *fetch) hasRoom(bytes uint32, limitBytes int) bool {
	return len(f.ranges) < protocol.MaxFetchRanges && f.bytes+int(bytes) <= limitBytes
}

// add asks for more bytes, as part of the last range if they follow it.
func (f *fetch) add(at place, bytes uint32) {
	f.bytes += int(bytes)
	if count := len(f.ranges); count > 0 {
		if last := &f.ranges[count-1]; last.Run == at.run && last.Offset+uint64(last.Bytes) == at.offset {
			last.Bytes += bytes
			return
		}
	}
	f.ranges = append(f.ranges, protocol.Range{Run: at.run, Offset: at.offset, Bytes: bytes})
}

// fetcher pipelines fetches, on one connection to each worker. A reply waits in the socket until it,
// or one behind it, is wanted. Retrying is the caller's business.
type fetcher struct {
	ctx       context.Context
	shuffle   uint64
	pipelines map[*worker]*pipeline
}

type pipeline struct {
	connection *connection
	unanswered []*fetch
}

func newFetcher(ctx context.Context, shuffle *Shuffle) *fetcher {
	return &fetcher{ctx: ctx, shuffle: shuffle.number, pipelines: make(map[*worker]*pipeline)}
}

// start sends a request. Any error is kept for await.
func (f *fetcher) start(request *fetch) {
	worker := request.worker
	if line := f.pipelines[worker]; line != nil && len(line.unanswered) == protocol.MaxPendingRequests {
		f.receive(worker)
	}
	if f.pipelines[worker] == nil {
		connection, err := worker.connect(f.ctx)
		if err != nil {
			request.done = true
			request.err = worker.failed(f.ctx, err)
			return
		}
		f.pipelines[worker] = &pipeline{connection: connection}
	}
	line := f.pipelines[worker]
	line.unanswered = append(line.unanswered, request)
	frame := protocol.Fetch{Shuffle: f.shuffle, Ranges: request.ranges}.Append(line.connection.beginFrame())
	if err := line.connection.ask(protocol.KindFetch, frame); err != nil {
		f.fail(worker, err)
	}
}

// await returns when a started fetch has its data, or has failed.
func (f *fetcher) await(request *fetch) error {
	for !request.done {
		f.receive(request.worker)
	}
	return request.err
}

func (f *fetcher) receive(worker *worker) {
	line := f.pipelines[worker]
	oldest := line.unanswered[0]
	reply, err := line.connection.receive(protocol.KindFetch)
	if err == nil && reply.dataBytes != oldest.bytes {
		err = fmt.Errorf("a fetch of %d bytes was answered with %d", oldest.bytes, reply.dataBytes)
	}
	if err == nil {
		oldest.data = slices.Grow(oldest.data, oldest.bytes)[:oldest.bytes]
		err = line.connection.read(oldest.data)
	}
	if err != nil {
		f.fail(worker, err)
		return
	}
	worker.succeeded()
	oldest.done = true
	line.unanswered = slices.Delete(line.unanswered, 0, 1)
}

// fail ends all of a worker's unanswered fetches.
func (f *fetcher) fail(worker *worker, cause error) {
	line := f.pipelines[worker]
	delete(f.pipelines, worker)
	if worker.discard(line.connection, cause) && f.ctx.Err() == nil {
		cause = fmt.Errorf("worker %s: %w", worker.address, cause)
	} else {
		cause = worker.failed(f.ctx, cause)
	}
	for _, request := range line.unanswered {
		request.done = true
		request.err = cause
	}
}

// reset forgets all unanswered fetches, and gives back the connections.
func (f *fetcher) reset() {
	for worker, line := range f.pipelines {
		worker.release(line.connection)
	}
	clear(f.pipelines)
}
