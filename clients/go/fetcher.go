package client

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/shuttle-rss/shuttle/protocol"
)

// fetch is some ranges to read by one route, and then their bytes.
type fetch struct {
	route
	// In a direct fetch, offsets count from the start of the file.
	ranges          []protocol.Range
	bytes, payloads int

	data []byte
	err  error
	// done says that the fetcher has let go of it. A direct fetch closes finished before that.
	done     bool
	finished chan struct{}
}

var fetches = sync.Pool{New: func() any { return new(fetch) }}

func newFetch(by route) *fetch {
	f := fetches.Get().(*fetch)
	*f = fetch{route: by, ranges: f.ranges[:0], data: f.data[:0]}
	return f
}

func (f *fetch) recycle() {
	if f.done {
		fetches.Put(f)
	}
}

func (f *fetch) room() []byte {
	f.data = slices.Grow(f.data, f.bytes)[:f.bytes]
	return f.data
}

func (f *fetch) hasRoom(bytes uint32, limitBytes int) bool {
	return len(f.ranges) < protocol.MaxFetchRanges && f.bytes+int(bytes) <= limitBytes
}

// add asks for one more payload, as part of the last range if they follow it.
func (f *fetch) add(at place, bytes uint32) {
	f.bytes += int(bytes)
	f.payloads++
	if f.directory != nil {
		at.offset += at.run.location.Offset
	}
	if count := len(f.ranges); count > 0 {
		if last := &f.ranges[count-1]; last.Run == at.run.id && last.Offset+uint64(last.Bytes) == at.offset {
			last.Bytes += bytes
			return
		}
	}
	f.ranges = append(f.ranges, protocol.Range{Run: at.run.id, Offset: at.offset, Bytes: bytes})
}

// fetcher pipelines fetches, on one connection to each worker. A reply waits in the socket until it,
// or one behind it, is wanted. Retrying is the caller's business.
type fetcher struct {
	ctx       context.Context
	shuffle   uint64
	pipelines map[*worker]*pipeline
	files     map[route]*directFile
}

type pipeline struct {
	connection *connection
	unanswered []*fetch
}

func newFetcher(ctx context.Context, shuffle *Shuffle) *fetcher {
	return &fetcher{
		ctx:       ctx,
		shuffle:   shuffle.number,
		pipelines: make(map[*worker]*pipeline),
		files:     make(map[route]*directFile),
	}
}

// start sends a request. Any error is kept for await.
func (f *fetcher) start(request *fetch) {
	if request.directory != nil {
		f.startDirect(request)
		return
	}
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
	if request.directory != nil {
		return f.awaitDirect(request)
	}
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
		err = line.connection.read(oldest.room())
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
		cause = fmt.Errorf("worker %s: %w", worker, cause)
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
	f.closeFiles()
}
