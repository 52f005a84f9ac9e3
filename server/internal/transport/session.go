package transport

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

const (
	// directReadPieces of blocks make one read: few enough to be checksummed while in cache.
	directReadPieces = 8
	// directReadBytes is how much one connection reads before the loop's others get their turn.
	directReadBytes = 4 << 20
	// smallMetaBytes is what a connection can always send, whatever the others have queued.
	smallMetaBytes = 2 << 10
)

var errNoBuffers = protocol.Errorf(protocol.StatusBusy, "the worker has too many unanswered requests")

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

	challenge *protocol.Challenge
	greeted   bool
	caller    store.Caller
	// push is made for the first push, and replier for the first reply that has to wait.
	push    *store.Push
	replier *replier
	broken  bool

	state       state
	began       time.Time
	headerBytes [protocol.HeaderBytes]byte
	header      protocol.Header
	meta        []byte
	// filled counts the bytes of the header or the meta so far, and skipping those left to skip.
	filled, skipping int
	reply            []byte
	room             [directReadPieces][]byte
}

func newSession(transport *Transport, link link, peer string) *session {
	s := &session{transport: transport, link: link, peer: peer}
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
		used = copy(s.meta[s.filled:], input)
		if s.filled += used; s.filled == len(s.meta) {
			s.onMeta()
		}
	case inData:
		used = copy(s.push.Room(0), input)
		s.onData(used)
	case inRefused:
		used = min(s.skipping, len(input))
		s.skip(s.skipping - used)
	case ended:
		used = len(input)
	}
	return used
}

// readDirectly reads the rest of a push's data into its blocks, saving the copy from gnet's buffer.
// That is safe because gnet holds no input now. Errors and the end of input are left for gnet to meet.
func (s *session) readDirectly() {
	for budget := directReadBytes; s.state == inData && budget > 0 && !s.broken; {
		pieces, wanted := s.room[:0], 0
		for len(pieces) < cap(pieces) && wanted < s.push.Missing() {
			piece := s.push.Room(wanted)
			pieces = append(pieces, piece)
			wanted += len(piece)
		}
		read := s.link.tryRead(pieces)
		if read == 0 {
			return
		}
		budget -= read
		s.onData(read)
	}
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
	if s.transport.buffers.exhausted() && (header.MetaBytes > smallMetaBytes || !s.idle()) {
		s.refuse(errNoBuffers, header.MetaBytes+header.DataBytes)
		return
	}
	s.meta = s.transport.buffers.get(header.MetaBytes)
	s.filled = 0
	s.state = inMeta
	if header.MetaBytes == 0 {
		s.onMeta()
	}
}

func (s *session) checkRequest(header protocol.Header) error {
	var problem string
	switch {
	case header.Kind < protocol.KindHello || header.Kind > protocol.KindChallenge:
		problem = "its kind is unknown"
	case header.Status != protocol.StatusOK || header.RequestID == 0:
		problem = "a request has status 0 and an id other than 0"
	case s.greeted == (header.Kind == protocol.KindHello || header.Kind == protocol.KindChallenge):
		problem = "a connection starts with Hello, or with Challenge and Hello, and has only one of each"
	case !s.greeted && header.MetaBytes > protocol.MaxHelloBytes:
		problem = "it is too long for a Hello"
	case header.Kind != protocol.KindPush && header.DataBytes != 0:
		problem = "only a Push has data"
	default:
		return nil
	}
	return protocol.Errorf(protocol.StatusMalformed, "bad frame of kind %d: %s", header.Kind, problem)
}

func (s *session) onMeta() {
	err := s.header.CheckMeta(s.meta)
	switch {
	case !s.greeted:
		s.onGreeting(err)
	case err != nil:
		s.refuse(err, s.header.DataBytes)
	case s.header.Kind == protocol.KindPush:
		s.beginPush()
	default:
		request := job{header: s.header, began: s.began, bytes: s.meta}
		s.meta = nil
		s.nextFrame()
		s.enqueue(request)
	}
}

func (s *session) window() uint32 {
	return s.transport.config.Store.Window(int(s.transport.pushers.Load()))
}

func (s *session) beginPush() {
	if s.push == nil {
		s.push = s.transport.config.Store.NewPush()
		s.transport.pushers.Add(1)
	}
	if err := s.push.Begin(s.caller, s.meta, s.header.DataBytes); err != nil {
		s.refuse(err, s.header.DataBytes)
		return
	}
	s.state = inData
	s.onData(0)
}

func (s *session) onData(bytes int) {
	s.push.Filled(bytes)
	if s.push.Missing() > 0 {
		return
	}
	oversized, err := s.push.Finish()
	if err != nil {
		s.refuse(err, 0)
		return
	}
	s.nextFrame()
	acknowledgement := protocol.Acknowledgement{WindowBytes: s.window(), Oversized: oversized}
	s.succeed(acknowledgement.Append(protocol.BeginFrame(s.reply[:0])))
	s.transport.observe(s.header.Kind, s.began)
}

func (s *session) skip(bytes int) {
	s.state = inRefused
	s.skipping = bytes
	if bytes == 0 {
		s.nextFrame()
	}
}

func (s *session) nextFrame() {
	s.dropMeta()
	s.state = inHeader
	s.filled = 0
	if s.greeted {
		s.deadline.Store(0)
	}
}

func (s *session) dropMeta() {
	s.transport.buffers.put(s.meta)
	s.meta = nil
}

func (s *session) succeed(frame []byte) {
	protocol.FinishFrame(frame, protocol.Header{Kind: s.header.Kind, RequestID: s.header.RequestID})
	s.reply = frame
	s.send(job{})
}

// refuse answers the current request with an error, and skips the rest of its frame.
func (s *session) refuse(err error, restBytes int) {
	failure := asFailure(err)
	s.dropMeta()
	s.skip(restBytes)
	s.reply = protocol.AppendError(s.reply[:0], s.header, failure)
	var delivery job
	if failure.Status == protocol.StatusBusy {
		delivery.header = s.header
		delivery.holdUntil = time.Now().Add(protocol.MaxBusyDelay)
	}
	s.send(delivery)
}

// end tells the peer why the connection cannot go on, and gives it a while to close.
func (s *session) end(err error) {
	s.transport.reportFailure(s.peer, err)
	s.abortPush()
	s.dropMeta()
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
	delivery.bytes = s.transport.buffers.get(len(rest))
	copy(delivery.bytes, rest)
	s.enqueue(delivery)
}

func (s *session) enqueue(next job) {
	if s.replier == nil {
		output, err := s.link.newOutput()
		if err != nil {
			s.transport.peerLog.Error().Err(err).Msg("cannot reply to a connection")
			s.transport.buffers.put(next.bytes)
			s.broken = true
			return
		}
		s.replier = startReplier(s, output)
	}
	if !s.replier.offer(next) {
		s.transport.buffers.put(next.bytes)
		s.end(protocol.Errorf(protocol.StatusMalformed,
			"more than %d requests are unanswered", protocol.MaxPendingRequests))
	}
}

func (s *session) abortPush() {
	if s.state == inData {
		s.push.Abort()
	}
}

func (s *session) close() {
	s.abortPush()
	s.dropMeta()
	if s.push != nil {
		s.transport.pushers.Add(-1)
	}
	if s.replier != nil {
		s.link.cutOutput()
		s.replier.stop()
	}
}
