package server

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shuttle-rss/shuttle/server/internal/admin"
	"github.com/shuttle-rss/shuttle/server/status"
)

// State says whether the worker takes pushes. It is what /readyz answers by.
func (s *Server) State() status.State {
	return s.store.State()
}

// Status is what the status page shows.
func (s *Server) Status() status.Report {
	snapshot := s.snapshot()
	return status.Report{
		Host:           s.host,
		Addresses:      s.Addresses(),
		Version:        Version,
		Started:        s.started,
		State:          snapshot.State,
		Now:            s.history.Current(time.Now(), snapshot.Pressure),
		Connections:    snapshot.Connections,
		PushedBytes:    snapshot.PushedBytes,
		FetchedBytes:   snapshot.FetchedBytes,
		SpillFiles:     snapshot.Files,
		SpillFileBytes: snapshot.FileBytes,
		Contents:       s.store.Contents(),
	}
}

func (s *Server) snapshot() admin.Snapshot {
	snapshot := admin.Snapshot{
		Stats:           s.store.Stats(),
		Pressure:        s.store.Pressure(),
		State:           s.store.State(),
		ConnectionLimit: s.maxConnections,
	}
	snapshot.Connections, snapshot.FailedConnections = s.transport.Connections()
	return snapshot
}

func (s *Server) registerMetrics() error {
	if s.config.Metrics == nil {
		return nil
	}
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"listen": s.addresses[0]}, s.config.Metrics)
	if err := registry.Register(s.metrics); err != nil {
		return fmt.Errorf("cannot register the metrics: %w", err)
	}
	s.closers = append(s.closers, func() error {
		registry.Unregister(s.metrics)
		return nil
	})
	return nil
}

func (s *Server) serveHTTP() error {
	if s.config.HTTP == "" {
		return nil
	}
	listener, err := listenTCP(s.config.HTTP, s.config.Secret)
	if err != nil {
		return fmt.Errorf("cannot serve HTTP: %w", err)
	}
	s.httpAddress = listener.Addr().String()
	web := admin.Serve(listener, admin.Worker{
		Secret:     s.config.Secret,
		Metrics:    s.metrics,
		History:    s.history,
		Health:     s.store.Health,
		State:      s.State,
		Status:     s.Status,
		Partitions: s.store.Partitions,
		Drain:      s.Drain,
	}, s.config.Logger)
	s.closers = append(s.closers, web.Close)
	return nil
}
