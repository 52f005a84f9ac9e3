package transport

import (
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

// job is a request to answer, or a reply that is already encoded.
type job struct {
	header protocol.Header
	// bytes is the request's meta or the reply. It is lent by the transport's budget.
	bytes   []byte
	encoded bool
	// holdUntil is how long a BUSY reply may wait for room for the push that it refuses.
	holdUntil time.Time
	// last ends the connection.
	last bool
}

// replier is the goroutine that does all of a connection's waiting.
type replier struct {
	transport *Transport
	store     *store.Store
	session   *session
	output    output
	jobs      chan job
	stopped   chan struct{}
	// pending counts the jobs whose replies are not completely written.
	pending atomic.Int32

	head   []byte
	page   store.Page
	ranges []protocol.Range
}

func startReplier(session *session, descriptor int) *replier {
	r := &replier{
		transport: session.transport,
		store:     session.transport.config.Store,
		session:   session,
		output:    output{descriptor: descriptor},
		// The extra place is for the last job.
		jobs:    make(chan job, protocol.MaxPendingRequests+1),
		stopped: make(chan struct{}),
	}
	r.transport.replying.Go(r.run)
	return r
}

func (r *replier) idle() bool {
	return r.pending.Load() == 0
}

// offer queues a job, unless the peer has sent too many.
func (r *replier) offer(next job) bool {
	if len(r.jobs) >= protocol.MaxPendingRequests && !next.last {
		return false
	}
	r.pending.Add(1)
	r.jobs <- next
	return true
}

func (r *replier) stop() {
	close(r.stopped)
	close(r.jobs)
}

func (r *replier) run() {
	defer r.output.close()
	var err error
	for next := range r.jobs {
		if err == nil {
			if err = r.do(next); err != nil {
				r.transport.config.Logger.Debug().Str("peer", r.session.peer).Err(err).Msg("reply not delivered")
				r.output.hangUp()
			}
		}
		r.transport.buffers.put(next.bytes)
		r.pending.Add(-1)
	}
}

// do returns an error only if the connection cannot go on.
func (r *replier) do(next job) error {
	if !next.encoded {
		return r.answer(next.header, next.bytes)
	}
	if !next.holdUntil.IsZero() {
		r.store.AwaitRoom(next.header.MetaBytes+next.header.DataBytes, next.holdUntil, r.stopped)
	}
	err := r.output.writeAll(next.bytes)
	if next.last {
		r.output.endWriting()
	}
	return err
}

// reply is the meta in r.head, followed by ranges of a shuffle's runs.
type reply struct {
	scope  protocol.Scope
	ranges []protocol.Range
}

func (r *replier) answer(request protocol.Header, meta []byte) error {
	r.head = protocol.BeginFrame(r.head[:0])
	var prepared reply
	var err error
	switch request.Kind {
	case protocol.KindLease:
		err = r.renew(meta)
	case protocol.KindList:
		prepared, err = r.list(meta)
	default:
		prepared, err = r.fetch(meta)
	}
	if err != nil {
		r.head = protocol.AppendError(r.head[:0], request, asFailure(err))
		return r.output.writeAll(r.head)
	}
	header := protocol.Header{Kind: request.Kind, RequestID: request.RequestID}
	for _, wanted := range prepared.ranges {
		header.DataBytes += int(wanted.Bytes)
	}
	protocol.FinishFrame(r.head, header)
	if request.Kind == protocol.KindFetch {
		// Counted first, so that a client that has its bytes finds them in the metric.
		r.store.CountFetched(header.DataBytes)
	}
	return r.stream(r.head, prepared)
}

func (r *replier) scope(shuffle uint64) protocol.Scope {
	return protocol.Scope{Application: r.session.application, Shuffle: shuffle}
}

func (r *replier) renew(meta []byte) error {
	lease, err := protocol.ParseLease(meta)
	if err != nil {
		return err
	}
	length, err := r.store.Renew(r.session.application, lease)
	r.head = protocol.AppendLeaseReply(r.head, length)
	return err
}

func (r *replier) list(meta []byte) (reply, error) {
	request, err := protocol.ParseList(meta)
	if err != nil {
		return reply{}, err
	}
	reader, err := r.store.NewReader(r.stopped)
	if err != nil {
		return reply{}, err
	}
	defer reader.Release()
	scope := r.scope(request.Shuffle)
	err = reader.List(scope, request, &r.page)
	r.head = protocol.AppendListReply(r.head, r.page.Cursor)
	return reply{scope: scope, ranges: r.page.Tables}, err
}

func (r *replier) fetch(meta []byte) (reply, error) {
	request, err := protocol.ParseFetch(meta, r.ranges)
	if err != nil {
		return reply{}, err
	}
	r.ranges = request.Ranges
	reader, err := r.store.NewReader(r.stopped)
	if err != nil {
		return reply{}, err
	}
	defer reader.Release()
	scope := r.scope(request.Shuffle)
	return reply{scope: scope, ranges: request.Ranges}, reader.Check(scope, request.Ranges)
}

// stream writes head and then the ranges. It finds the ranges anew for each write, and so holds
// nothing of the store's while it waits for the peer.
func (r *replier) stream(head []byte, rest reply) error {
	for len(head) > 0 || len(rest.ranges) > 0 {
		written, blocked, err := r.writeSome(head, rest)
		if err != nil {
			return err
		}
		ofHead := min(written, len(head))
		head = head[ofHead:]
		rest.ranges = advance(rest.ranges, written-ofHead)
		if blocked {
			if err := r.output.awaitRoom(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replier) writeSome(head []byte, rest reply) (written int, blocked bool, err error) {
	if len(rest.ranges) == 0 {
		return r.output.write(head, nil)
	}
	reader, err := r.store.NewReader(r.stopped)
	if err != nil {
		return 0, false, err
	}
	defer reader.Release()
	pieces, err := reader.Gather(rest.scope, rest.ranges)
	if err != nil {
		return 0, false, err
	}
	return r.output.write(head, pieces)
}

// advance drops so many bytes from the front of ranges, in place.
func advance(ranges []protocol.Range, bytes int) []protocol.Range {
	for len(ranges) > 0 && int(ranges[0].Bytes) <= bytes {
		bytes -= int(ranges[0].Bytes)
		ranges = ranges[1:]
	}
	if bytes > 0 {
		ranges[0].Offset += uint64(bytes)
		ranges[0].Bytes -= uint32(bytes)
	}
	return ranges
}
