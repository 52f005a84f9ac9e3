package server

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shuttle-rss/shuttle/server/internal/admin"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/server/internal/transport"
)

// Version is that of the worker.
const Version = "0.1.0"

const tickInterval = time.Second

var errClosed = errors.New("the worker is closed")

// Server is a running worker. It is safe for concurrent use.
type Server struct {
	config         Config
	host           string
	started        time.Time
	maxConnections int
	addresses      []string
	httpAddress    string
	store          *store.Store
	transport      *transport.Transport
	metrics        *admin.Metrics
	history        *admin.History
	// closers undo the start, last first.
	closers               []func() error
	closeOnce             sync.Once
	drained, closing      context.Context
	endDrain, markClosing context.CancelFunc
}

// Start returns when the worker is serving.
func Start(config Config) (*Server, error) {
	s := &Server{config: config.withDefaults(), started: time.Now()}
	s.metrics = admin.NewMetrics(Version, s.snapshot)
	s.history = admin.NewHistory(s.started)
	s.drained, s.endDrain = context.WithCancel(context.Background())
	s.closing, s.markClosing = context.WithCancel(context.Background())
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.config.Logger.Info().Strs("listen", s.addresses).Str("http", s.httpAddress).
		Str("memory", humanize.IBytes(uint64(s.config.MemoryBytes))).Strs("spill", s.config.Spill).Msg("serving")
	s.warnOfMemoryLimit()
	return s, nil
}

// Addresses are where clients reach the worker, with the ports that it picked.
func (s *Server) Addresses() []string {
	return slices.Clone(s.addresses)
}

// HTTPAddress is the HOST:PORT of the status page, the probes and the metrics, or empty.
func (s *Server) HTTPAddress() string {
	return s.httpAddress
}

// Drain refuses all further pushes, and returns when all data is in spill files, so that a stop costs
// nothing. Reads go on until Close. It gives up if no disk works for a minute, and at Close.
func (s *Server) Drain(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.closing, func() { cancel(errClosed) })()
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

// Close stops the worker, and gives back its goroutines, descriptors and memory. Data in memory is
// lost unless it was drained, and spill files stay for the next start.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		s.markClosing()
		for _, closer := range slices.Backward(s.closers) {
			if failure := closer(); !errors.Is(failure, net.ErrClosed) {
				err = errors.Join(err, failure)
			}
		}
	})
	return err
}

func (s *Server) start() (err error) {
	if err := s.config.check(); err != nil {
		return err
	}
	if s.host, err = os.Hostname(); err != nil {
		return err
	}
	if s.maxConnections, err = connectionLimit(); err != nil {
		return err
	}
	listeners, err := s.listen()
	if err != nil {
		return err
	}
	if err := s.openStore(listeners); err != nil {
		return err
	}
	s.transport, err = transport.Start(transport.Config{
		Listeners:      listeners,
		Store:          s.store,
		MaxConnections: s.maxConnections,
		Secret:         s.config.Secret,
		TLS:            s.config.TLS,
		Now:            time.Now,
		Observe:        s.metrics.Observe,
		Logger:         s.config.Logger,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.transport.Close)
	s.startTicking()
	if err := s.registerMetrics(); err != nil {
		return err
	}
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
				s.history.Record(time.Now(), s.snapshot())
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
