package transport

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

// retryPace slows a client that resends at once.
const retryPace = 10 * time.Millisecond

// job is a request to answer, or a reply that is already encoded.
type job struct {
	header protocol.Header
	// began is when the request's header arrived.
	began time.Time
	// loan has the request's meta or the reply.
	loan
	encoded bool
	// holdUntil is how long a BUSY reply may wait for room for the push that it refuses.
	holdUntil time.Time
	// paced marks a BUSY reply whose cause is not the lack of such room.
	paced bool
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
	// offered has a value when a job may have been added.
	offered chan struct{}
	stopped chan struct{}
	// follower is made for the first Tail.
	follower *store.Follower
	// pending counts the jobs whose replies are not completely written.
	pending atomic.Int32
}

func startReplier(session *session, output output) *replier {
	r := &replier{
		transport: session.transport,
		store:     session.transport.config.Store,
		session:   session,
		output:    output,
		// The extra place is for the last job.
		jobs:    make(chan job, protocol.MaxPendingRequests+1),
		offered: make(chan struct{}, 1),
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
	select {
	case r.offered <- struct{}{}:
	default:
	}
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
		next.giveBack()
		r.pending.Add(-1)
	}
	if r.follower != nil {
		r.follower.Close()
	}
}

// do returns an error only if the connection cannot go on.
func (r *replier) do(next job) error {
	if !next.encoded {
		defer r.transport.observe(next.header.Kind, next.began)
		return r.answer(next.header, next.bytes)
	}
	if next.paced {
		time.Sleep(retryPace)
	} else if !next.holdUntil.IsZero() {
		r.store.AwaitRoom(r.session.caller, next.header.MetaBytes+next.header.DataBytes, next.holdUntil, r.stopped)
	}
	err := writeAll(r.output, next.bytes, nil)
	if next.last {
		r.output.endWriting()
	}
	return err
}

// answer is a reply in the making: a header and meta, and then ranges of a shuffle's runs.
type answer struct {
	head []byte
	data protocol.Fetch
	page store.Page
	// These are for a Tail.
	orders []protocol.Order
	pieces [][]byte
}

// answers are shared, so that an idle connection keeps nothing of its largest reply.
var answers = sync.Pool{New: func() any { return new(answer) }}

func (r *replier) answer(request protocol.Header, meta []byte) error {
	a := answers.Get().(*answer)
	defer answers.Put(a)
	a.head = protocol.BeginFrame(a.head[:0])
	a.data = protocol.Fetch{}
	var err error
	switch request.Kind {
	case protocol.KindLease:
		err = r.renew(meta, a)
	case protocol.KindList:
		err = r.list(meta, a)
	case protocol.KindOpen:
		err = r.open(meta)
	case protocol.KindWatch:
		err = r.watch(meta, a)
	case protocol.KindTail:
		return r.tail(request, meta, a)
	default:
		err = r.fetch(meta, a)
	}
	if err != nil {
		return r.refuse(request, err, a)
	}
	header := protocol.Header{Kind: request.Kind, RequestID: request.RequestID}
	for _, wanted := range a.data.Ranges {
		header.DataBytes += int(wanted.Bytes)
	}
	protocol.FinishFrame(a.head, header)
	if request.Kind == protocol.KindFetch {
		// Counted first, so that a client that has its bytes finds them in the metric.
		r.store.CountFetched(header.DataBytes)
	}
	return r.stream(a.head, a.data)
}

func (r *replier) refuse(request protocol.Header, cause error, a *answer) error {
	a.head = protocol.AppendError(a.head[:0], request, asFailure(cause))
	return writeAll(r.output, a.head, nil)
}

func (r *replier) renew(meta []byte, into *answer) error {
	lease, err := protocol.ParseLease(meta)
	if err != nil {
		return err
	}
	length, err := r.store.Renew(r.session.caller, lease)
	into.head = protocol.Grant{Length: length, Load: r.store.Load(int(r.transport.pushers.Load()))}.Append(into.head)
	return err
}

func (r *replier) list(meta []byte, into *answer) error {
	request, err := protocol.ParseList(meta)
	if err != nil {
		return err
	}
	reader, err := r.store.NewReader(r.stopped)
	if err != nil {
		return err
	}
	defer reader.Release()
	err = reader.List(r.session.caller, request, &into.page)
	into.head = into.page.Append(into.head)
	into.data = protocol.Fetch{Shuffle: request.Shuffle, Ranges: into.page.Tables}
	return err
}

func (r *replier) fetch(meta []byte, into *answer) (err error) {
	if into.data, err = protocol.ParseFetch(meta, into.page.Tables); err != nil {
		return err
	}
	into.page.Tables = into.data.Ranges
	reader, err := r.store.NewReader(r.stopped)
	if err != nil {
		return err
	}
	defer reader.Release()
	return reader.Check(r.session.caller, into.data)
}

// stream writes head and then the ranges. It finds the ranges anew for each write, and so holds
// nothing of the store's while it waits for the peer.
func (r *replier) stream(head []byte, rest protocol.Fetch) error {
	for len(head) > 0 || len(rest.Ranges) > 0 {
		written, blocked, err := r.writeSome(head, rest)
		if err != nil {
			return err
		}
		ofHead := min(written, len(head))
		head = head[ofHead:]
		rest.Ranges = advance(rest.Ranges, written-ofHead)
		if blocked {
			if err := r.output.awaitRoom(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replier) writeSome(head []byte, rest protocol.Fetch) (written int, blocked bool, err error) {
	if len(rest.Ranges) == 0 {
		return r.output.write(head, nil)
	}
	reader, err := r.store.NewReader(r.stopped)
	if err != nil {
		return 0, false, err
	}
	defer reader.Release()
	pieces, err := reader.Gather(r.session.caller, rest)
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
