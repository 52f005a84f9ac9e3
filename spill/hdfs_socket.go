package spill

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// dialer makes sockets on which nothing waits longer than stall, and that close when lifetime ends.
// The library has no timeouts of its own, and sets no deadline during some handshakes. open counts them.
func dialer(
	lifetime context.Context, stall time.Duration, open *atomic.Int64,
) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, network, address string) (net.Conn, error) {
		connection, err := (&net.Dialer{Timeout: stall}).DialContext(lifetime, network, address)
		if err != nil {
			return nil, err
		}
		open.Add(1)
		detach := context.AfterFunc(lifetime, func() { _ = connection.Close() })
		return &socket{Conn: connection, stall: stall, detach: detach, open: open}, nil
	}
}

type socket struct {
	net.Conn
	stall    time.Duration
	deadline atomic.Pointer[time.Time]
	detach   func() bool
	open     *atomic.Int64
}

// SetDeadline can only shorten the waits that begin after it.
func (s *socket) SetDeadline(deadline time.Time) error {
	s.deadline.Store(&deadline)
	return nil
}

func (s *socket) nextDeadline() time.Time {
	stalled := time.Now().Add(s.stall)
	if deadline := s.deadline.Load(); deadline != nil && !deadline.IsZero() && deadline.Before(stalled) {
		return *deadline
	}
	return stalled
}

func (s *socket) Read(bytes []byte) (int, error) {
	if err := s.SetReadDeadline(s.nextDeadline()); err != nil {
		return 0, err
	}
	count, err := s.Conn.Read(bytes)
	if err != nil {
		// The library moves on to another datanode without closing the one that failed.
		_ = s.Close()
	}
	return count, err
}

func (s *socket) Write(bytes []byte) (int, error) {
	if err := s.SetWriteDeadline(s.nextDeadline()); err != nil {
		return 0, err
	}
	return s.Conn.Write(bytes)
}

func (s *socket) Close() error {
	if s.detach() {
		s.open.Add(-1)
	}
	return s.Conn.Close()
}
