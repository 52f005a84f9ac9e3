package transport

import (
	"crypto/tls"
	"errors"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
	"github.com/shuttle-rss/shuttle/tcp"
)

const (
	maxTurningAway       = 64
	maxEventLoops        = 16
	acceptRetryDelay     = 100 * time.Millisecond
	strangerPollInterval = 2 * time.Millisecond
)

// Config is what a transport needs. Secret, TLS and Observe are optional.
type Config struct {
	// Listeners become the transport's to close.
	Listeners      []net.Listener
	Store          *store.Store
	MaxConnections int
	Now            func() time.Time
	// Secret is what clients must prove.
	Secret protocol.Secret
	// TLS is for all TCP listeners.
	TLS *tls.Config
	// Observe hears how long each request took, from its first byte to the end of its reply. It must not wait.
	Observe func(protocol.Kind, time.Duration)
	Logger  zerolog.Logger
}

// Transport serves the protocol on some listeners.
//
// It accepts connections itself and hands them to gnet's event loops, because gnet's own acceptor
// stops for good at the limit on open files, and removes whatever is at a Unix socket's path.
type Transport struct {
	config      Config
	loops       *gnet.Client
	turningAway errgroup.Group
	accepting   sync.WaitGroup
	// decrypting has the goroutines of TLS sessions.
	decrypting sync.WaitGroup
	replying   sync.WaitGroup
	closing    atomic.Bool
	// peerLog reports peers' mistakes, but not at the rate at which they can make them.
	peerLog zerolog.Logger

	sessions          *sessions
	pushers           atomic.Int64
	failedConnections atomic.Uint64
}

// Start begins to serve.
func Start(config Config) (*Transport, error) {
	t := &Transport{
		config:   config,
		peerLog:  config.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Second}),
		sessions: newSessions(config.MaxConnections),
	}
	t.turningAway.SetLimit(maxTurningAway)
	defer borrowGnetLogger()()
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
	t.closing.Store(true)
	var failures []error
	for _, listener := range t.config.Listeners {
		failures = append(failures, listener.Close())
	}
	t.accepting.Wait()
	failures = append(failures, t.loops.Stop())
	for _, session := range t.sessions.snapshot() {
		session.link.cut()
	}
	_ = t.turningAway.Wait()
	t.decrypting.Wait()
	t.replying.Wait()
	return errors.Join(failures...)
}

// Connections counts those that are open, and those that were ended for a fault of the peer's.
func (t *Transport) Connections() (open int64, failed uint64) {
	return int64(t.sessions.count()), t.failedConnections.Load()
}

// Tick closes the connections that are late with a frame. Call it about once a second.
func (t *Transport) Tick() {
	now := t.config.Now().UnixNano()
	for _, session := range t.sessions.snapshot() {
		if deadline := session.deadline.Load(); deadline != 0 && now > deadline {
			t.peerLog.Warn().Str("peer", session.peer).Msg("connection closed: it is late with a frame")
			session.link.cut()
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
	if t.sessions.count() >= t.config.MaxConnections && !t.sessions.evictStranger(t.config.Now()) {
		t.turnAway(connection)
		return nil
	}
	for !t.sessions.makeRoomForStranger(t.config.Now()) {
		if t.closing.Load() {
			return connection.Close()
		}
		time.Sleep(strangerPollInterval)
	}
	tcp.TuneForLoopback(connection)
	if t.hasTLS(connection) {
		return t.admitTLS(connection.(*net.TCPConn))
	}
	_, err := t.loops.Enroll(connection)
	return err
}

// turnAway says why, if that is cheap. A peer that is gone needs no answer, so errors do not matter.
func (t *Transport) turnAway(connection net.Conn) {
	refusal := protocol.Errorf(protocol.StatusOverloaded,
		"the worker has its limit of %d connections", t.config.MaxConnections)
	t.reportFailure(connection.RemoteAddr().String(), refusal)
	if t.hasTLS(connection) {
		connection = tls.Server(connection, t.config.TLS)
	}
	_ = connection.SetDeadline(time.Now().Add(strangerGrace))
	told := t.turningAway.TryGo(func() error {
		_, _ = connection.Write(protocol.AppendError(nil, protocol.Header{}, refusal))
		// Closing with the peer's Hello unread could reset the connection before it has read this.
		_, _ = connection.Read(make([]byte, protocol.MaxHelloBytes))
		return connection.Close()
	})
	if !told {
		_ = connection.Close()
	}
}

func (t *Transport) hasTLS(connection net.Conn) bool {
	return t.config.TLS != nil && connection.LocalAddr().Network() == "tcp"
}

func (t *Transport) admitTLS(socket *net.TCPConn) error {
	link, err := newTLSLink(socket, t.config.TLS)
	if err != nil {
		return errors.Join(err, socket.Close())
	}
	opened := t.open(link, socket.RemoteAddr())
	t.decrypting.Go(func() {
		defer t.finish(opened)
		link.serve(opened)
	})
	return nil
}

func (t *Transport) open(link link, peer net.Addr) *session {
	opened := newSession(t, link, peer.String())
	t.sessions.add(opened, t.config.Now())
	return opened
}

func (t *Transport) finish(closed *session) {
	closed.close()
	t.sessions.remove(closed)
}

func (t *Transport) observe(kind protocol.Kind, began time.Time) {
	if t.config.Observe != nil {
		t.config.Observe(kind, t.config.Now().Sub(began))
	}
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
	connection.SetContext(e.transport.open(loopLink{connection}, connection.RemoteAddr()))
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
	e.transport.finish(connection.Context().(*session))
	return gnet.None
}
