package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shuttle-rss/shuttle/protocol"
)

// maxUnacknowledgedBytes bounds what a writer keeps for resending.
const maxUnacknowledgedBytes = 16 << 20

// pusher gets frames acknowledged, by whichever worker takes them. Each frame is in exactly one
// place until then: waiting, or a lane.
type pusher struct {
	ctx     context.Context
	shuffle *Shuffle
	lanes   []lane
	waiting []*frame
	stall   stall

	acknowledgedRecords int
}

// lane is the pipeline to one worker.
type lane struct {
	worker     *worker
	connection *connection
	// unacknowledged frames are in the order of their replies.
	unacknowledged []*frame
	bytes          int
	lastError      error
}

func newPusher(ctx context.Context, shuffle *Shuffle) pusher {
	lanes := make([]lane, len(shuffle.workers))
	for index, worker := range shuffle.workers {
		lanes[index].worker = worker
	}
	return pusher{ctx: ctx, shuffle: shuffle, lanes: lanes}
}

// push returns when the frame is on its way.
func (p *pusher) push(next *frame) error {
	p.waiting = append(p.waiting, next)
	return p.pump(maxUnacknowledgedBytes)
}

// drain returns when every frame is acknowledged.
func (p *pusher) drain() error {
	return p.pump(-1)
}

// pump sends the waiting frames, and receives replies until no more than so many bytes lack one.
func (p *pusher) pump(allowedBytes int) error {
	for {
		var err error
		if len(p.waiting) > 0 {
			err = p.sendNext()
		} else if fullest, bytes := p.fullestLane(); fullest != nil && bytes > allowedBytes {
			err = p.receive(fullest)
		} else {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (p *pusher) fullestLane() (fullest *lane, totalBytes int) {
	for index := range p.lanes {
		lane := &p.lanes[index]
		totalBytes += lane.bytes
		if len(lane.unacknowledged) > 0 && (fullest == nil || lane.bytes > fullest.bytes) {
			fullest = lane
		}
	}
	return fullest, totalBytes
}

func (p *pusher) sendNext() error {
	next := p.waiting[0]
	healthy := p.route(next)
	lane := &p.lanes[next.target]
	if !lane.hasRoomFor(next) {
		return p.receive(lane)
	}
	if !healthy {
		if err := p.stall.backOff(p.ctx); err != nil {
			return err
		}
	}
	p.waiting = slices.Delete(p.waiting, 0, 1)
	if err := lane.send(p.ctx, next); err != nil {
		return p.laneBroke(lane, err)
	}
	return nil
}

// route moves a frame's target past suspect workers, and reports whether there is any other kind.
func (p *pusher) route(f *frame) bool {
	for step := range p.lanes {
		if target := (f.target + step) % len(p.lanes); !p.lanes[target].worker.suspect() {
			f.target = target
			return true
		}
	}
	return false
}

func (l *lane) hasRoomFor(f *frame) bool {
	count := len(l.unacknowledged)
	return count == 0 || (count < protocol.MaxPendingRequests && l.bytes+f.dataBytes <= l.connection.windowBytes)
}

func (l *lane) send(ctx context.Context, f *frame) (err error) {
	l.unacknowledged = append(l.unacknowledged, f)
	l.bytes += f.dataBytes
	if l.connection == nil {
		if l.connection, err = l.worker.connect(ctx); err != nil {
			return err
		}
	}
	return l.connection.send(protocol.Header{Kind: protocol.KindPush, DataBytes: f.dataBytes}, f.head, f.payloads)
}

// receive handles the reply to a lane's oldest frame.
func (p *pusher) receive(lane *lane) error {
	reply, err := lane.connection.receive(protocol.KindPush)
	if err == nil {
		var window uint32
		window, err = protocol.ParsePushReply(reply.meta)
		lane.connection.windowBytes = int(window)
	}
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
		return p.laneBroke(lane, err)
	}
	answered := lane.unacknowledged[0]
	lane.unacknowledged = slices.Delete(lane.unacknowledged, 0, 1)
	lane.bytes -= answered.dataBytes
	if err != nil {
		stay := protocol.RemedyFor(err) == protocol.RetryHere && !answered.busy.outlasts(p.shuffle.client.patience())
		return p.retry(lane, err, stay, answered)
	}
	p.acknowledgedRecords += answered.records
	answered.recycle()
	p.stall = stall{}
	lane.worker.succeeded()
	return nil
}

// laneBroke sends a lane's frames again. They may have been stored, which does no harm.
func (p *pusher) laneBroke(lane *lane, cause error) error {
	stay := lane.connection != nil && lane.worker.discard(lane.connection, cause)
	lost := lane.unacknowledged
	lane.connection = nil
	lane.unacknowledged = nil
	lane.bytes = 0
	return p.retry(lane, cause, stay, lost...)
}

// retry queues frames for the same worker or the next, unless it is time to give up.
func (p *pusher) retry(lane *lane, cause error, stay bool, failed ...*frame) error {
	mistake := protocol.RemedyFor(cause) == protocol.CallersMistake
	if stay || mistake {
		lane.lastError = fmt.Errorf("worker %s: %w", lane.worker.address, cause)
	} else {
		lane.lastError = lane.worker.failed(p.ctx, cause)
		for _, f := range failed {
			f.target = (f.target + 1) % len(p.lanes)
			f.busy = stall{}
		}
	}
	p.waiting = append(p.waiting, failed...)
	timeout := p.shuffle.client.config.Timeout
	switch {
	case p.ctx.Err() != nil:
		return context.Cause(p.ctx)
	case mistake:
		return lane.lastError
	case p.stall.outlasts(timeout):
		var failures []error
		for index := range p.lanes {
			failures = append(failures, p.lanes[index].lastError)
		}
		return fmt.Errorf("no worker has taken a push for %s:\n%w", timeout, errors.Join(failures...))
	}
	return nil
}

func (p *pusher) close() {
	for index := range p.lanes {
		if lane := &p.lanes[index]; lane.connection != nil {
			lane.worker.release(lane.connection)
		}
	}
	p.lanes = nil
	p.waiting = nil
}
