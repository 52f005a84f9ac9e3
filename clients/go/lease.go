package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	renewalsPerLease = 5
	// leaseTimeout bounds a start, a drop or a close that a worker does not answer.
	leaseTimeout = 5 * time.Second
	// maxRenewalInterval keeps the workers' loads fresh.
	maxRenewalInterval = 10 * time.Second
	// departedFor is how long a worker that is no longer a member is tried after its last answer.
	departedFor = time.Hour
)

// lease keeps an application's data alive, and tells workers what is dropped.
type lease struct {
	client   *Client
	stop     context.CancelFunc
	renewing sync.WaitGroup
	// interval is a time.Duration that suits the shortest lease.
	interval atomic.Int64

	mutex   sync.Mutex
	dropped protocol.ShuffleSet
}

func startLease(ctx context.Context, client *Client) (*lease, error) {
	l := &lease{client: client}
	l.interval.Store(int64(maxRenewalInterval))
	if err := l.renewAll(ctx, client.config.Replicas); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	l.renewing.Go(func() { l.keep(running) })
	return l, nil
}

// keep gives each renewal a goroutine, so that a silent worker does not hold up the others'.
func (l *lease) keep(ctx context.Context) {
	for sleep(ctx, time.Duration(l.interval.Load())) == nil {
		workers, _ := l.holders(ctx)
		for _, worker := range workers {
			if worker.renewing.CompareAndSwap(false, true) {
				l.renewing.Go(func() {
					defer worker.renewing.Store(false)
					// The worker's state shows a failure, and the next round tries again.
					_ = l.renew(ctx, worker)
				})
			}
		}
	}
}

// holders are the members, and those that have left but may still have data.
func (l *lease) holders(ctx context.Context) ([]*worker, error) {
	workers, err := l.client.members.current(ctx)
	isMember := make(map[*worker]bool, len(workers))
	for _, worker := range workers {
		isMember[worker] = true
	}
	for _, worker := range l.client.members.everMet() {
		if !isMember[worker] && worker.answeredWithin(departedFor) {
			workers = append(workers, worker)
		}
	}
	return workers, err
}

func (l *lease) renew(ctx context.Context, worker *worker) error {
	l.mutex.Lock()
	dropped := l.dropped
	l.mutex.Unlock()
	return worker.call(ctx, func(connection *connection) error {
		for first := 0; first == 0 || first < len(dropped); first += protocol.MaxLeaseRanges {
			request := protocol.Lease{
				Name:    l.client.config.Name,
				Dropped: dropped[first:min(first+protocol.MaxLeaseRanges, len(dropped))],
			}
			reply, err := connection.roundTrip(protocol.KindLease, request.Append(connection.beginFrame()))
			if err != nil {
				return err
			}
			grant, err := protocol.ParseGrant(reply.meta)
			if err != nil {
				return err
			}
			worker.setLoad(grant.Load)
			if interval := int64(max(grant.Length/renewalsPerLease, firstBackoff)); interval < l.interval.Load() {
				l.interval.Store(interval)
			}
		}
		return nil
	})
}

// renewAll fails unless it reaches so many workers.
func (l *lease) renewAll(ctx context.Context, needed int) error {
	workers, lookupFailure := l.holders(ctx)
	ctx, cancel := context.WithTimeoutCause(ctx, leaseTimeout, fmt.Errorf("no answer in %s", leaseTimeout))
	defer cancel()
	failures := make([]error, len(workers))
	var renewals sync.WaitGroup
	for index, worker := range workers {
		renewals.Go(func() { failures[index] = l.renew(ctx, worker) })
	}
	renewals.Wait()
	failures = slices.DeleteFunc(failures, func(failure error) bool { return failure == nil })
	answered := len(workers) - len(failures)
	if answered >= needed {
		return nil
	}
	shortfall := fmt.Errorf("%d Shuttle workers answer, and it takes %d", answered, needed)
	return errors.Join(shortfall, lookupFailure, errors.Join(failures...))
}

func (l *lease) drop(ctx context.Context, shuffles protocol.ShuffleRange) error {
	l.mutex.Lock()
	l.dropped = l.dropped.With(shuffles)
	l.mutex.Unlock()
	return l.renewAll(ctx, 1)
}

func (l *lease) end() {
	l.stop()
	l.renewing.Wait()
	// A worker that misses this frees the data when the lease runs out.
	_ = l.drop(context.Background(), protocol.AllShuffles)
}
