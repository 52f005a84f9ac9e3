package client

import (
	"context"
	"time"
)

const (
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = time.Second
)

// stall tracks a time without progress. The zero value is that of one who is making progress.
type stall struct {
	since time.Time
	delay time.Duration
}

// outlasts notes a failure, and reports whether they have gone on for longer than limit.
func (s *stall) outlasts(limit time.Duration) bool {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since) > limit
}

// backOff returns at once the first time, and then waits longer each time.
func (s *stall) backOff(ctx context.Context) error {
	delay := s.delay
	s.delay = min(max(2*delay, firstBackoff), maxBackoff)
	return sleep(ctx, delay)
}

func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
