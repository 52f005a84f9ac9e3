package admin

import (
	"context"
	"errors"
	"log" //nolint:depguard // net/http takes no other kind of logger.
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	// maxConnections keeps anyone who can reach the port from using up the worker's descriptors.
	maxConnections = 128
	maxHeaderBytes = 16 << 10
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = time.Minute
	closeGrace     = time.Second
)

// Server serves the pages on one listener.
type Server struct {
	web         *http.Server
	markClosing context.CancelFunc
	// serving counts the accepting goroutine, and one for each connection.
	serving sync.WaitGroup

	mutex sync.Mutex
	// connections are in the order of their last change of state.
	connections []connection
}

type connection struct {
	net.Conn
	active bool
}

// Serve takes over the listener.
func Serve(listener net.Listener, worker Worker, logger zerolog.Logger) *Server {
	closing, markClosing := context.WithCancel(context.Background())
	s := &Server{markClosing: markClosing}
	s.web = &http.Server{
		Handler:        newHandler(closing, worker),
		BaseContext:    func(net.Listener) context.Context { return closing },
		ConnState:      s.track,
		ErrorLog:       log.New(errorLog{logger}, "", 0),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
	}
	s.serving.Go(func() {
		if err := s.web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error().Err(err).Msg("HTTP has stopped")
		}
	})
	return s
}

// Close returns when no request uses the worker any more.
func (s *Server) Close() error {
	defer s.serving.Wait()
	s.markClosing()
	// The answer to a drain may still be on its way.
	grace, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	_ = s.web.Shutdown(grace)
	return s.web.Close()
}

// track makes room for a new connection instead of refusing it. Otherwise a peer that only sat on
// connections could fail the liveness probe, and so have the worker killed.
func (s *Server) track(changed net.Conn, state http.ConnState) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.connections = slices.DeleteFunc(s.connections, func(other connection) bool { return other.Conn == changed })
	switch state {
	case http.StateClosed:
		s.serving.Done()
		return
	case http.StateNew:
		s.serving.Add(1)
	}
	if len(s.connections) >= maxConnections {
		oldest := max(slices.IndexFunc(s.connections, func(other connection) bool { return !other.active }), 0)
		// If this fails, it is closed already.
		_ = s.connections[oldest].Close()
		s.connections = slices.Delete(s.connections, oldest, oldest+1)
	}
	s.connections = append(s.connections, connection{Conn: changed, active: state == http.StateActive})
}

type errorLog struct {
	logger zerolog.Logger
}

func (l errorLog) Write(line []byte) (int, error) {
	l.logger.Warn().Str("error", strings.TrimSpace(string(line))).Msg("HTTP trouble")
	return len(line), nil
}
