package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// maxIdleConnections to one worker are kept for later writers and readers.
const maxIdleConnections = 16

// worker is a client's view of one worker: its idle connections, and whether it is failing.
type worker struct {
	client           *Client
	network, address string

	mutex  sync.Mutex
	idle   []*connection
	closed bool
	// firstFailure and lastFailure are zero while the worker is well. Sharing them saves each task
	// from finding out, and waiting, for itself.
	firstFailure, lastFailure time.Time
}

// connect returns a connection for the caller alone, which ctx can cut.
func (w *worker) connect(ctx context.Context) (*connection, error) {
	w.mutex.Lock()
	var reused *connection
	if count := len(w.idle); count > 0 {
		reused = w.idle[count-1]
		w.idle = w.idle[:count-1]
	}
	w.mutex.Unlock()
	if reused == nil {
		return newConnection(ctx, w)
	}
	reused.bind(ctx)
	return reused, nil
}

// release takes back a connection, and keeps it if it has no reply outstanding.
func (w *worker) release(used *connection) {
	reusable := used.unbind() && used.settled()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if reusable && !w.closed && len(w.idle) < maxIdleConnections {
		w.idle = append(w.idle, used)
	} else {
		used.close()
	}
}

// discard closes a connection that failed, and reports whether a new one is worth trying at once. It
// is if this one used to work: the worker may have restarted, or closed it for being idle.
func (w *worker) discard(failed *connection, cause error) bool {
	failed.unbind()
	failed.close()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.closeIdleLocked()
	return failed.proven && !errors.Is(cause, os.ErrDeadlineExceeded)
}

// call runs an exchange of requests and replies, which must be safe to repeat.
func (w *worker) call(ctx context.Context, exchange func(*connection) error) error {
	for mayRepeat := true; ; mayRepeat = false {
		connection, err := w.connect(ctx)
		if err != nil {
			return w.failed(ctx, err)
		}
		if err = exchange(connection); err == nil {
			w.release(connection)
			w.succeeded()
			return nil
		}
		if !w.discard(connection, err) || !mayRepeat {
			return w.failed(ctx, err)
		}
	}
}

// failed notes a failure, unless the caller cancelled, and says in the result which worker had it.
func (w *worker) failed(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("worker %s: %w", w.address, context.Cause(ctx))
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if time.Since(w.lastFailure) > w.client.config.Timeout {
		w.firstFailure = time.Now()
	}
	w.lastFailure = time.Now()
	return fmt.Errorf("worker %s: %w", w.address, cause)
}

func (w *worker) succeeded() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.firstFailure = time.Time{}
	w.lastFailure = time.Time{}
}

// suspect reports whether the worker failed lately, so that others are better asked first.
func (w *worker) suspect() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return !w.lastFailure.IsZero() && time.Since(w.lastFailure) < w.client.patience()
}

// givenUp reports whether the worker has been failing for too long to wait for it.
func (w *worker) givenUp() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.lastFailure.Sub(w.firstFailure) > w.client.patience()
}

func (w *worker) close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.closed = true
	w.closeIdleLocked()
}

func (w *worker) closeIdleLocked() {
	for _, connection := range w.idle {
		connection.close()
	}
	w.idle = nil
}
