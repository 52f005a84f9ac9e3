// Package server is the Shuttle worker. [Start] runs one in the calling process.
//
// It only wires the parts together: internal/transport serves the protocol, internal/store holds the
// shuffles, and internal/admin serves HTTP.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shuttle-rss/shuttle/server/internal/admin"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/server/internal/transport"
)

const (
	tickInterval = time.Second
	httpTimeout  = 30 * time.Second
)

// Server is a running worker.
type Server struct {
	config      Config
	addresses   []string
	httpAddress string
	store       *store.Store
	transport   *transport.Transport
	// closers undo the start, last first.
	closers   []func() error
	closeOnce sync.Once
	drained   context.Context
	endDrain  context.CancelFunc
}

// Start returns when the worker is serving.
func Start(config Config) (*Server, error) {
	s := &Server{config: config.withDefaults()}
	s.drained, s.endDrain = context.WithCancel(context.Background())
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.config.Logger.Info().Strs("listen", s.addresses).Str("http", s.httpAddress).
		Str("memory", humanize.IBytes(uint64(s.config.MemoryBytes))).Strs("spill", s.config.Spill).Msg("serving")
	return s, nil
}

// Addresses are where clients reach the worker, with the ports that it picked.
func (s *Server) Addresses() []string {
	return slices.Clone(s.addresses)
}

// HTTPAddress is the HOST:PORT of /healthz and /metrics, or empty.
func (s *Server) HTTPAddress() string {
	return s.httpAddress
}

// Drain refuses all further pushes, and returns when all data is in spill files, so that a stop costs
// nothing. Reads go on until Close. It gives up if no disk works for a minute.
func (s *Server) Drain(ctx context.Context) error {
	s.config.Logger.Info().Msg("draining")
	err := s.store.Drain(ctx)
	if err == nil {
		s.endDrain()
	}
	return err
}

// Drained is closed when a drain has succeeded, such as one asked for over HTTP.
func (s *Server) Drained() <-chan struct{} {
	return s.drained.Done()
}

// Close stops the worker. Data in memory is lost unless it was drained,
// and spill files stay for the next start.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		for _, closer := range slices.Backward(s.closers) {
			if failure := closer(); !errors.Is(failure, net.ErrClosed) {
				err = errors.Join(err, failure)
			}
		}
	})
	return err
}

func (s *Server) start() error {
	if err := s.config.check(); err != nil {
		return err
	}
	limit, err := connectionLimit()
	if err != nil {
		return err
	}
	listeners, err := s.listen()
	if err != nil {
		return err
	}
	if err := s.openStore(); err != nil {
		return err
	}
	s.transport, err = transport.Start(transport.Config{
		Listeners:      listeners,
		Store:          s.store,
		MaxConnections: limit,
		Secret:         s.config.Secret,
		TLS:            s.config.TLS,
		Now:            time.Now,
		Logger:         s.config.Logger,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.transport.Close)
	s.startTicking()
	return s.serveHTTP()
}

func (s *Server) listen() ([]net.Listener, error) {
	var listeners []net.Listener
	for _, text := range s.config.Listen {
		listener, err := listen(text, s.config.Secret)
		if err != nil {
			return nil, err
		}
		s.closers = append(s.closers, listener.Close)
		listeners = append(listeners, listener)
		address := listener.Addr().String()
		if listener.Addr().Network() == "unix" {
			address = "unix:" + address
		}
		s.addresses = append(s.addresses, address)
	}
	return listeners, nil
}

func (s *Server) startTicking() {
	ticking, stop := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		for ticks := time.Tick(tickInterval); ; {
			select {
			case <-ticks:
				s.store.Tick()
				s.transport.Tick()
			case <-ticking.Done():
				return
			}
		}
	})
	s.closers = append(s.closers, func() error {
		stop()
		done.Wait()
		return nil
	})
}

func (s *Server) serveHTTP() error {
	if s.config.HTTP == "" {
		return nil
	}
	listener, err := net.Listen("tcp", s.config.HTTP)
	if err != nil {
		return fmt.Errorf("cannot serve HTTP: %w", err)
	}
	s.httpAddress = listener.Addr().String()
	closing, markClosing := context.WithCancel(context.Background())
	drain := func() error { return s.Drain(closing) }
	web := &http.Server{
		Handler:           admin.Handler(admin.Worker{Snapshot: s.snapshot, Health: s.store.Health, Drain: drain}),
		ReadHeaderTimeout: httpTimeout,
		IdleTimeout:       httpTimeout,
		WriteTimeout:      httpTimeout,
	}
	var done sync.WaitGroup
	done.Go(func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.config.Logger.Error().Err(err).Msg("HTTP has stopped")
		}
	})
	s.closers = append(s.closers, func() error {
		defer done.Wait()
		markClosing()
		// The answer to a drain may still be on its way.
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = web.Shutdown(grace)
		return web.Close()
	})
	return nil
}

func (s *Server) snapshot() admin.Snapshot {
	snapshot := admin.Snapshot{Stats: s.store.Stats()}
	snapshot.Connections, snapshot.FailedConnections = s.transport.Connections()
	return snapshot
}
