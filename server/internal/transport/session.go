package transport

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

const (
	// smallMetaBytes is what a connection can always send, whatever the others have queued.
	smallMetaBytes = 2 << 10
)

var errNoBuffers = protocol.Errorf(protocol.StatusBusy, "the application has too many unanswered requests")

// state is the part of a frame that a session reads next.
type state uint8

const (
	inHeader state = iota
	inMeta
	inData
	// inRefused skips the rest of a frame that has its answer.
	inRefused
	// ended skips all input. Closing with input unread could reset the connection before the peer
	// has read why.
	ended
)

// session decodes one connection. It belongs to the event loop or goroutine that reads the connection,
// but for deadline.
type session struct {
	transport *Transport
	link      link
	peer      string
	// deadline is when the frame in progress is late, in Unix nanoseconds, or 0.
	deadline atomic.Int64

	// buffers is the account of all strangers until Hello, and then the application's.
	buffers   *bufferAccount
	challenge *protocol.Challenge
	greeted   bool
	caller    store.Caller
	// These are made when they are first needed. receiver is the one of the first two that takes data.
	push     *store.Push
	appender *store.Appender
	receiver receiver
	replier  *replier
	broken   bool

	state       state
	began       time.Time
	headerBytes [protocol.HeaderBytes]byte
	header      protocol.Header
	meta        loan
	// filled counts the bytes of the header or the meta so far, and skipping those left to skip.
	filled, skipping int
	reply            []byte
	room             [directReadPieces][]byte
}

func newSession(transport *Transport, link link, peer string) *session {
	s := &session{transport: transport, link: link, peer: peer, buffers: &transport.sessions.strangersBuffers}
	s.setDeadline(protocol.HelloTimeout)
	return s
}

func (s *session) setDeadline(timeout time.Duration) {
	s.deadline.Store(s.transport.config.Now().Add(timeout).UnixNano())
}

// receive takes the bytes that gnet has read, and reports whether the connection can go on.
func (s *session) receive(input []byte) bool {
	for len(input) > 0 && !s.broken {
		input = input[s.consume(input):]
	}
	s.readDirectly()
	return !s.broken
}

// consume advances by one part of a frame at most, and returns the bytes that it has used.
func (s *session) consume(input []byte) (used int) {
	switch s.state {
	case inHeader:
		if s.filled == 0 && s.greeted {
			s.began = s.transport.config.Now()
			s.deadline.Store(s.began.Add(protocol.FrameTimeout).UnixNano())
		}
		used = copy(s.headerBytes[s.filled:], input)
		if s.filled += used; s.filled == len(s.headerBytes) {
			s.onHeader()
		}
	case inMeta:
		used = copy(s.meta.bytes[s.filled:], input)
		if s.filled += used; s.filled == len(s.meta.bytes) {
			s.onMeta()
		}
	case inData:
		used = copy(s.receiver.Room(0), input)
		s.onData(used)
	case inRefused:
		used = min(s.skipping, len(input))
		s.skip(s.skipping - used)
	case ended:
		used = len(input)
	}
	return used
}

func (s *session) onHeader() {
	header, err := protocol.ParseHeader(&s.headerBytes)
	if err == nil {
		err = s.checkRequest(header)
	}
	if err != nil {
		s.end(err)
		return
	}
	s.header = header
	if s.lacksBuffers() {
		s.refuse(errNoBuffers, header.MetaBytes+header.DataBytes)
		return
	}
	s.meta = s.buffers.lend(header.MetaBytes)
	s.filled = 0
	s.state = inMeta
	if header.MetaBytes == 0 {
		s.onMeta()
	}
}

func (s *session) lacksBuffers() bool {
	switch {
	case !s.greeted || (s.header.MetaBytes <= smallMetaBytes && s.idle()):
		return false
	case s.header.Kind == protocol.KindTail || s.header.Kind == protocol.KindWatch:
		return s.buffers.overdrawn()
	default:
		return s.buffers.exhausted()
	}
}

func (s *session) checkRequest(header protocol.Header) error {
	var problem string
	switch {
	case header.Kind < protocol.KindHello || header.Kind > protocol.KindTail:
		problem = "its kind is unknown"
	case header.Status != protocol.StatusOK || header.RequestID == 0:
		problem = "a request has status 0 and an id other than 0"
	case s.greeted == (header.Kind == protocol.KindHello || header.Kind == protocol.KindChallenge):
		problem = "a connection starts with Hello, or with Challenge and Hello, and has only one of each"
	case !s.greeted && header.MetaBytes > protocol.MaxHelloBytes:
		problem = "it is too long for a Hello"
	case !hasData(header.Kind) && header.DataBytes != 0:
		problem = "only a Push or an Append has data"
	default:
		return nil
	}
	return protocol.Errorf(protocol.StatusMalformed, "bad frame of kind %d: %s", header.Kind, problem)
}

func (s *session) onMeta() {
	err := s.header.CheckMeta(s.meta.bytes)
	switch {
	case !s.greeted:
		s.onGreeting(err)
	case err != nil:
		s.refuse(err, s.header.DataBytes)
	case hasData(s.header.Kind):
		s.beginData()
	default:
		if err := s.attachWatcher(); err != nil {
			s.refuse(err, 0)
			return
		}
		request := job{header: s.header, began: s.began, loan: s.meta}
		s.meta = loan{}
		s.nextFrame()
		s.enqueue(request)
	}
}

func (s *session) skip(bytes int) {
	s.state = inRefused
	s.skipping = bytes
	if bytes == 0 {
		s.nextFrame()
	}
}

func (s *session) nextFrame() {
	s.meta.giveBack()
	s.state = inHeader
	s.filled = 0
	if s.greeted {
		s.deadline.Store(0)
	}
}

func (s *session) succeed(frame []byte) {
	protocol.FinishFrame(frame, protocol.Header{Kind: s.header.Kind, RequestID: s.header.RequestID})
	s.reply = frame
	s.send(job{})
}

// refuse answers the current request with an error, and skips the rest of its frame.
func (s *session) refuse(err error, restBytes int) {
	failure := asFailure(err)
	s.meta.giveBack()
	s.skip(restBytes)
	s.reply = protocol.AppendError(s.reply[:0], s.header, failure)
	var delivery job
	if failure.Status == protocol.StatusBusy {
		delivery.header = s.header
		delivery.holdUntil = time.Now().Add(protocol.MaxBusyDelay)
		delivery.paced = failure == errNoBuffers || failure == store.ErrLiveMemory
	}
	s.send(delivery)
}

// end tells the peer why the connection cannot go on, and gives it a while to close.
func (s *session) end(err error) {
	s.transport.reportFailure(s.peer, err)
	s.abortData()
	s.meta.giveBack()
	s.state = ended
	if s.greeted {
		s.setDeadline(protocol.HelloTimeout)
	}
	s.reply = protocol.AppendError(s.reply[:0], protocol.Header{}, asFailure(err))
	s.send(job{last: true})
}

func asFailure(err error) *protocol.Error {
	if failure, ok := errors.AsType[*protocol.Error](err); ok {
		return failure
	}
	return protocol.Errorf(protocol.StatusBusy, "%v", err)
}

// idle reports whether all earlier requests have their replies.
func (s *session) idle() bool {
	return s.replier == nil || s.replier.idle()
}

// send writes s.reply at once if it can, and leaves the rest to the replier.
func (s *session) send(delivery job) {
	rest := s.reply
	if delivery.holdUntil.IsZero() && !delivery.last && s.idle() {
		if rest = rest[s.link.tryWrite(rest):]; len(rest) == 0 {
			return
		}
	}
	delivery.encoded = true
	delivery.loan = s.buffers.lend(len(rest))
	copy(delivery.bytes, rest)
	s.enqueue(delivery)
}

func (s *session) enqueue(next job) {
	if s.replier == nil {
		output, err := s.link.newOutput()
		if err != nil {
			s.transport.peerLog.Error().Err(err).Msg("cannot reply to a connection")
			next.giveBack()
			s.broken = true
			return
		}
		s.replier = startReplier(s, output)
	}
	if !s.replier.offer(next) {
		next.giveBack()
		s.end(protocol.Errorf(protocol.StatusMalformed,
			"more than %d requests are unanswered", protocol.MaxPendingRequests))
	}
}

func (s *session) close() {
	s.abortData()
	s.meta.giveBack()
	if s.push != nil {
		s.transport.pushers.Add(-1)
	}
	if s.appender != nil {
		s.appender.Close()
	}
	if s.replier != nil {
		s.link.cutOutput()
		s.replier.stop()
	}
}
