package transport

import (
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

func (r *replier) open(meta []byte) error {
	open, err := protocol.ParseOpen(meta)
	if err != nil {
		return err
	}
	return r.store.Open(r.session.caller, open)
}

func (r *replier) watch(meta []byte, into *answer) error {
	id, err := protocol.ParseWatch(meta)
	if err != nil {
		return err
	}
	credit, err := r.store.Watch(r.session.caller, id, time.After(protocol.MaxLiveDelay), r.stopped)
	into.head = credit.Append(into.head)
	return err
}

// tail answers when there are batches, when the next request is waiting, or for a heartbeat.
func (r *replier) tail(request protocol.Header, meta []byte, a *answer) (err error) {
	if a.orders, err = protocol.ParseTail(meta, a.orders); err != nil {
		return r.refuse(request, err, a)
	}
	if r.follower == nil {
		r.follower = r.store.NewFollower(r.session.caller)
	}
	r.follower.Obey(a.orders)
	defer r.follower.Release()
	header := protocol.Header{Kind: request.Kind, RequestID: request.RequestID}
	for heartbeat, waiting := time.After(protocol.MaxLiveDelay), true; ; {
		if a.head, a.pieces, header.DataBytes, err = r.follower.Take(a.head, a.pieces[:0]); err != nil {
			return r.refuse(request, err, a)
		}
		if len(a.head) > protocol.HeaderBytes || len(r.jobs) > 0 || !waiting {
			break
		}
		select {
		case <-r.follower.Wake():
		case <-r.offered:
		case <-heartbeat:
			waiting = false
		case <-r.stopped:
			waiting = false
		}
	}
	protocol.FinishFrame(a.head, header)
	r.store.CountFetched(header.DataBytes)
	return writeAll(r.output, a.head, a.pieces)
}
