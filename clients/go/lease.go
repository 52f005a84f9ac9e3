package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	renewalsPerLease = 5
	// leaseTimeout bounds a start, a drop or a close that a worker does not answer.
	leaseTimeout    = 5 * time.Second
	leaseRetryDelay = time.Second
)

// lease keeps an application's data alive, and tells workers what is dropped.
type lease struct {
	client   *Client
	stop     context.CancelFunc
	renewing sync.WaitGroup

	mutex   sync.Mutex
	dropped protocol.ShuffleSet
}

func startLease(ctx context.Context, client *Client) (*lease, error) {
	l := &lease{client: client}
	if err := l.renewAll(ctx); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	// One goroutine each, so that a silent worker does not hold up the others' renewals.
	for _, worker := range client.workers {
		l.renewing.Go(func() { l.keep(running, worker) })
	}
	return l, nil
}

func (l *lease) keep(ctx context.Context, worker *worker) {
	for {
		delay := leaseRetryDelay
		if length, err := l.renew(ctx, worker); err == nil {
			delay = max(length/renewalsPerLease, firstBackoff)
		}
		if sleep(ctx, delay) != nil {
			return
		}
	}
}

func (l *lease) renew(ctx context.Context, worker *worker) (length time.Duration, err error) {
	l.mutex.Lock()
	dropped := l.dropped
	l.mutex.Unlock()
	err = worker.call(ctx, func(connection *connection) error {
		for first := 0; first == 0 || first < len(dropped); first += protocol.MaxLeaseRanges {
			request := protocol.Lease{
				Name:    l.client.config.Name,
				Dropped: dropped[first:min(first+protocol.MaxLeaseRanges, len(dropped))],
			}
			reply, err := connection.roundTrip(protocol.KindLease, request.Append(connection.beginFrame()))
			if err != nil {
				return err
			}
			if length, err = protocol.ParseLeaseReply(reply.meta); err != nil {
				return err
			}
		}
		return nil
	})
	return length, err
}

// renewAll fails if it reaches no worker.
func (l *lease) renewAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, leaseTimeout, fmt.Errorf("no answer in %s", leaseTimeout))
	defer cancel()
	failures := make([]error, len(l.client.workers))
	var renewals sync.WaitGroup
	for index, worker := range l.client.workers {
		renewals.Go(func() { _, failures[index] = l.renew(ctx, worker) })
	}
	renewals.Wait()
	if slices.Contains(failures, nil) {
		return nil
	}
	return fmt.Errorf("no Shuttle worker answers:\n%w", errors.Join(failures...))
}

func (l *lease) drop(ctx context.Context, shuffles protocol.ShuffleRange) error {
	l.mutex.Lock()
	l.dropped = l.dropped.With(shuffles)
	l.mutex.Unlock()
	return l.renewAll(ctx)
}

func (l *lease) end() {
	l.stop()
	l.renewing.Wait()
	// A worker that misses this frees the data when the lease runs out.
	_ = l.drop(context.Background(), protocol.AllShuffles)
}
