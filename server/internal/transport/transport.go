package transport

import (
	"errors"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"
	"github.com/rs/zerolog"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/tcp"
)

const (
	maxEventLoops    = 16
	acceptRetryDelay = 100 * time.Millisecond
)

// Config is what a transport needs. All fields are required.
type Config struct {
	// Listeners become the transport's to close.
	Listeners      []net.Listener
	Store          *store.Store
	MaxConnections int
	Now            func() time.Time
	Logger         zerolog.Logger
}

// Transport serves the protocol on some listeners.
//
// It accepts connections itself and hands them to gnet's event loops, because gnet's own acceptor
// stops for good at the limit on open files, and removes whatever is at a Unix socket's path.
type Transport struct {
	config    Config
	loops     *gnet.Client
	buffers   bufferBudget
	accepting sync.WaitGroup
	replying  sync.WaitGroup
	// peerLog reports peers' mistakes, but not at the rate at which they can make them.
	peerLog zerolog.Logger

	connections, pushers atomic.Int64
	failedConnections    atomic.Uint64

	mutex    sync.Mutex
	sessions map[*session]struct{}
}

// Start begins to serve.
func Start(config Config) (*Transport, error) {
	t := &Transport{
		config:   config,
		peerLog:  config.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second}),
		sessions: make(map[*session]struct{}),
	}
	var err error
	t.loops, err = gnet.NewClient(&events{transport: t},
		gnet.WithNumEventLoop(min(runtime.GOMAXPROCS(0), maxEventLoops)),
		// A loop yields between polls. Unlocked, that moves it from thread to thread, and the
		// wake-ups cost pushes a quarter of their speed.
		gnet.WithLockOSThread(true),
		gnet.WithLogger(gnetLogger{config.Logger}))
	if err != nil {
		return nil, err
	}
	if err := t.loops.Start(); err != nil {
		return nil, err
	}
	for _, listener := range config.Listeners {
		t.accepting.Go(func() { t.accept(listener) })
	}
	return t, nil
}

// Close ends all connections, and returns when nothing uses the store any more.
func (t *Transport) Close() error {
	var failures []error
	for _, listener := range t.config.Listeners {
		failures = append(failures, listener.Close())
	}
	t.accepting.Wait()
	failures = append(failures, t.loops.Stop())
	t.replying.Wait()
	return errors.Join(failures...)
}

// Connections counts those that are open, and those that were ended for a fault of the peer's.
func (t *Transport) Connections() (open int64, failed uint64) {
	return t.connections.Load(), t.failedConnections.Load()
}

// Tick closes the connections that are late with a frame. Call it about once a second.
func (t *Transport) Tick() {
	now := t.config.Now().UnixNano()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for session := range t.sessions {
		if deadline := session.deadline.Load(); deadline != 0 && now > deadline {
			t.peerLog.Warn().Str("peer", session.peer).Msg("connection closed: it is late with a frame")
			// This fails only if the event loop has stopped, which closes the connection too.
			_ = session.connection.Close()
		}
	}
}

func (t *Transport) accept(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = t.admit(connection)
		}
		if err != nil {
			t.peerLog.Error().Err(err).Msg("cannot take a connection")
			time.Sleep(acceptRetryDelay)
		}
	}
}

func (t *Transport) admit(connection net.Conn) error {
	if t.connections.Load() >= int64(t.config.MaxConnections) {
		refusal := protocol.Errorf(protocol.StatusOverloaded,
			"the worker has its limit of %d connections", t.config.MaxConnections)
		t.reportFailure(connection.RemoteAddr().String(), refusal)
		// A new socket always has room for this, and a peer that is gone needs no answer.
		_, _ = connection.Write(protocol.AppendError(nil, protocol.Header{}, refusal))
		return connection.Close()
	}
	tcp.TuneForLoopback(connection)
	_, err := t.loops.Enroll(connection)
	return err
}

func (t *Transport) reportFailure(peer string, failure error) {
	t.failedConnections.Add(1)
	t.peerLog.Warn().Str("peer", peer).Err(failure).Msg("connection ended")
}

// events receives gnet's callbacks.
type events struct {
	gnet.BuiltinEventEngine
	transport *Transport
}

func (e *events) OnOpen(connection gnet.Conn) ([]byte, gnet.Action) {
	t := e.transport
	opened := newSession(t, connection)
	connection.SetContext(opened)
	t.connections.Add(1)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.sessions[opened] = struct{}{}
	return nil, gnet.None
}

func (e *events) OnTraffic(connection gnet.Conn) gnet.Action {
	// Taking all input each time keeps gnet from buffering any.
	input, _ := connection.Next(-1)
	if !connection.Context().(*session).receive(input) {
		return gnet.Close
	}
	return gnet.None
}

func (e *events) OnClose(connection gnet.Conn, _ error) gnet.Action {
	t := e.transport
	closed := connection.Context().(*session)
	closed.close()
	t.connections.Add(-1)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.sessions, closed)
	return gnet.None
}
