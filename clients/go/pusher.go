package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

// maxUnacknowledgedBytes bounds what a writer keeps for resending.
const maxUnacknowledgedBytes = 16 << 20

// pusher gets each frame acknowledged by as many workers as there are replicas, whichever take it.
// Each delivery is in exactly one place until then: waiting, or a lane.
type pusher struct {
	ctx     context.Context
	shuffle *Shuffle
	// lanes start with the shuffle's list. Other members follow, once those have failed.
	lanes     []*lane
	waiting   []*delivery
	stall     stall
	oversized []uint32

	acknowledgedRecords int
}

// lane is the pipeline to one worker.
type lane struct {
	worker     *worker
	connection *connection
	// unacknowledged deliveries are in the order of their replies.
	unacknowledged []*delivery
	bytes          int
	lastError      error
	// isAlias says that another lane leads to the same worker.
	isAlias bool
}

func newPusher(ctx context.Context, shuffle *Shuffle) pusher {
	p := pusher{ctx: ctx, shuffle: shuffle}
	for _, worker := range shuffle.workers {
		p.lanes = append(p.lanes, &lane{worker: worker})
	}
	return p
}

// push returns when the frame is on its way to the worker at a position, and to those after it.
func (p *pusher) push(next *frame, position int) error {
	next.deliveries = next.deliveryRoom[:p.shuffle.client.config.Replicas]
	for index := range next.deliveries {
		next.deliveries[index] = delivery{frame: next, target: (position + index) % len(p.shuffle.workers)}
		p.waiting = append(p.waiting, &next.deliveries[index])
	}
	return p.pump(maxUnacknowledgedBytes)
}

// drain returns when every frame is acknowledged.
func (p *pusher) drain() error {
	return p.pump(-1)
}

// pump sends what waits, and receives replies until no more than so many bytes lack one.
func (p *pusher) pump(allowedBytes int) error {
	// Time that the caller spent on its own work is no stall of ours.
	p.stall.since = time.Time{}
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
	for _, lane := range p.lanes {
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
	lane := p.lanes[next.target]
	// A suspect worker gets one frame at a time, whose acknowledgement clears it.
	if !lane.hasRoomFor(next.frame) || (!healthy && len(lane.unacknowledged) > 0) {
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

// route moves a delivery's target past suspect workers, and reports whether there is any other kind.
func (p *pusher) route(d *delivery) bool {
	usable := func(position int) bool {
		lane := p.lanes[position]
		return !d.takenByReplica(position) && !lane.isAlias && !lane.worker.suspect()
	}
	listed := len(p.shuffle.workers)
	if d.moveTo(0, listed, usable) {
		return true
	}
	for _, member := range p.shuffle.client.members.others(p.ctx, p.workers()) {
		p.lanes = append(p.lanes, &lane{worker: member})
	}
	return d.moveTo(listed, len(p.lanes), usable)
}

func (p *pusher) workers() []*worker {
	workers := make([]*worker, len(p.lanes))
	for index, lane := range p.lanes {
		workers[index] = lane.worker
	}
	return workers
}

func (l *lane) hasRoomFor(f *frame) bool {
	count := len(l.unacknowledged)
	return count == 0 || (count < protocol.MaxPendingRequests && l.bytes+f.dataBytes <= l.connection.windowBytes)
}

func (l *lane) send(ctx context.Context, d *delivery) (err error) {
	l.unacknowledged = append(l.unacknowledged, d)
	l.bytes += d.dataBytes
	if l.connection == nil {
		if l.connection, err = l.worker.connect(ctx); err != nil {
			return err
		}
	}
	return l.connection.send(protocol.Header{Kind: protocol.KindPush, DataBytes: d.dataBytes}, d.head, d.payloads)
}

// receive handles the reply to a lane's oldest delivery.
func (p *pusher) receive(lane *lane) error {
	reply, err := lane.connection.receive(protocol.KindPush)
	if err == nil {
		err = p.noteAcknowledgement(lane, reply)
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
	lane.worker.succeeded()
	if !answered.acknowledge(lane.connection.workerID) {
		lane.isAlias = true
		return p.retry(lane, errors.New("it has a replica already, under another address"), true, answered)
	}
	p.stall = stall{}
	if answered.isStored() {
		p.acknowledgedRecords += answered.records
		answered.recycle()
	}
	return nil
}

func (p *pusher) noteAcknowledgement(lane *lane, reply reply) error {
	acknowledgement, err := protocol.ParseAcknowledgement(reply.meta, p.oversized)
	lane.connection.windowBytes = int(acknowledgement.WindowBytes)
	p.oversized = acknowledgement.Oversized
	for _, partition := range p.oversized {
		if _, known := p.shuffle.oversized.Load(partition); !known {
			p.shuffle.oversized.Store(partition, true)
		}
	}
	return err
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

// retry queues deliveries for the same worker or the next, unless it is time to give up.
func (p *pusher) retry(lane *lane, cause error, stay bool, failed ...*delivery) error {
	mistake := protocol.RemedyFor(cause) == protocol.CallersMistake
	if stay || mistake {
		lane.lastError = fmt.Errorf("worker %s: %w", lane.worker, cause)
	} else {
		lane.lastError = lane.worker.failed(p.ctx, cause)
		for _, d := range failed {
			d.moveOn(len(p.lanes))
		}
	}
	p.waiting = append(p.waiting, failed...)
	config := &p.shuffle.client.config
	switch {
	case p.ctx.Err() != nil:
		return context.Cause(p.ctx)
	case mistake:
		return lane.lastError
	case p.stall.outlasts(config.Timeout):
		var failures []error
		for _, lane := range p.lanes {
			failures = append(failures, lane.lastError)
		}
		return fmt.Errorf("a push has not found %d worker(s) to take it in %s:\n%w",
			config.Replicas, config.Timeout, errors.Join(failures...))
	}
	return nil
}

func (p *pusher) close() {
	for _, lane := range p.lanes {
		if lane.connection != nil {
			lane.worker.release(lane.connection)
		}
	}
	p.lanes = nil
	p.waiting = nil
}
