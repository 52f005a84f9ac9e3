package transport

import (
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

const (
	// directReadPieces of blocks make one read: few enough to be checksummed while in cache.
	directReadPieces = 8
	// directReadBytes is how much one connection reads before the loop's others get their turn. More
	// gains no throughput, and makes a small application wait for a flood.
	directReadBytes = 256 << 10
)

// receiver takes a frame's data into the store. See [store.Push].
type receiver interface {
	Begin(caller store.Caller, meta []byte, dataBytes int) error
	Missing() int
	Room(skipped int) []byte
	Filled(bytes int)
	Abort()
}

func hasData(kind protocol.Kind) bool {
	return kind == protocol.KindPush || kind == protocol.KindAppend
}

func (s *session) beginData() {
	s.receiver = s.receiverFor(s.header.Kind)
	if err := s.receiver.Begin(s.caller, s.meta.bytes, s.header.DataBytes); err != nil {
		s.refuse(err, s.header.DataBytes)
		return
	}
	s.state = inData
	s.onData(0)
}

func (s *session) receiverFor(kind protocol.Kind) receiver {
	if kind == protocol.KindAppend {
		return s.ownAppender()
	}
	if s.push == nil {
		s.push = s.transport.config.Store.NewPush()
		s.transport.pushers.Add(1)
	}
	return s.push
}

func (s *session) ownAppender() *store.Appender {
	if s.appender == nil {
		s.appender = s.transport.config.Store.NewAppender()
	}
	return s.appender
}

// attachWatcher makes a Watch tie its output to the connection, so that the end of a writer that has
// had nothing to say is noticed too.
func (s *session) attachWatcher() error {
	if s.header.Kind != protocol.KindWatch {
		return nil
	}
	id, err := protocol.ParseWatch(s.meta.bytes)
	if err != nil {
		return err
	}
	return s.ownAppender().Attach(s.caller, id)
}

// readDirectly reads the rest of a frame's data into its blocks, saving the copy from gnet's buffer.
// That is safe because gnet holds no input now. Errors and the end of input are left for gnet to meet.
func (s *session) readDirectly() {
	for budget := directReadBytes; s.state == inData && budget > 0 && !s.broken; {
		pieces, wanted := s.room[:0], 0
		for len(pieces) < cap(pieces) && wanted < s.receiver.Missing() {
			piece := s.receiver.Room(wanted)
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

func (s *session) onData(bytes int) {
	s.receiver.Filled(bytes)
	if s.receiver.Missing() > 0 {
		return
	}
	reply, err := s.finishData(protocol.BeginFrame(s.reply[:0]))
	if err != nil {
		s.refuse(err, 0)
		return
	}
	s.nextFrame()
	s.succeed(reply)
	s.transport.observe(s.header.Kind, s.began)
}

func (s *session) finishData(reply []byte) ([]byte, error) {
	if s.header.Kind == protocol.KindAppend {
		credit, err := s.appender.Finish()
		return credit.Append(reply), err
	}
	oversized, err := s.push.Finish()
	return protocol.Acknowledgement{WindowBytes: s.window(), Oversized: oversized}.Append(reply), err
}

func (s *session) window() uint32 {
	return s.transport.config.Store.Window(int(s.transport.pushers.Load()))
}

func (s *session) abortData() {
	if s.state == inData {
		s.receiver.Abort()
	}
}
