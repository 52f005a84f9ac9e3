package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// maxIdleConnections to one worker are kept for later writers and readers.
	maxIdleConnections = 16
	// maxOutageGap is well above the time between two tries of someone who waits for a worker.
	maxOutageGap = 3 * maxBackoff
	// distrustFor outlasts the tries of a task.
	distrustFor = 10 * time.Minute
)

// worker is a client's view of one worker: its idle connections, and whether it is failing.
type worker struct {
	client           *Client
	network, address string
	directory        atomic.Pointer[directory]
	// origin is the configured host that last led here.
	origin   atomic.Pointer[string]
	renewing atomic.Bool

	mutex  sync.Mutex
	idle   []*connection
	closed bool
	// outageStart and lastFailure are zero while the worker is well. Sharing them saves each task
	// from finding out, and waiting, for itself.
	outageStart, lastFailure time.Time
	lastAnswer, lastDamage   time.Time
	load                     uint32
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
		return fmt.Errorf("worker %s: %w", w, context.Cause(ctx))
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	gap := maxOutageGap
	if failure, ok := errors.AsType[net.Error](cause); ok && failure.Timeout() {
		gap += w.client.patience()
	}
	// A worker that answers at all is not out of reach, and failures far apart are not one outage.
	now := time.Now()
	if _, answered := errors.AsType[*protocol.Error](cause); answered || now.Sub(w.lastFailure) > gap {
		w.outageStart = now
	}
	w.lastFailure = now
	return fmt.Errorf("worker %s: %w", w, cause)
}

func (w *worker) succeeded() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.outageStart = time.Time{}
	w.lastFailure = time.Time{}
	w.lastAnswer = time.Now()
}

// suspect reports whether the worker failed lately, so that others are better asked first.
func (w *worker) suspect() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return !w.lastFailure.IsZero() && time.Since(w.lastFailure) < w.client.patience()
}

// givenUp reports whether the worker has been out of reach for too long to wait for it.
func (w *worker) givenUp() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.lastFailure.Sub(w.outageStart) > w.client.patience()
}

func (w *worker) noteDamage() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.lastDamage = time.Now()
}

// distrusted reports whether the worker had a damaged copy lately. Such a worker often has more, and a
// merge that met them one try at a time would use up its task's tries.
func (w *worker) distrusted() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return time.Since(w.lastDamage) < distrustFor
}

func (w *worker) answeredWithin(span time.Duration) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return time.Since(w.lastAnswer) < span
}

func (w *worker) setLoad(load uint32) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.load = load
}

// currentLoad is that of the last renewal, or protocol.NoPushes for a worker that is failing or new.
func (w *worker) currentLoad() uint32 {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.lastAnswer.IsZero() || !w.lastFailure.IsZero() {
		return protocol.NoPushes
	}
	return w.load
}

// sharedDirectory is where the worker said that it spills for this application, or nil.
func (w *worker) sharedDirectory() *directory {
	return w.directory.Load()
}

func (w *worker) String() string {
	if w.network == "unix" {
		return "unix:" + w.address
	}
	return w.address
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
