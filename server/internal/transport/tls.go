package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	// tlsReadBytes suits headers and small requests. The data of pushes is decrypted into its blocks.
	tlsReadBytes = 2 << 10
	// tlsRecordBytes is the most that a TLS record holds.
	tlsRecordBytes = 16 << 10
	// tlsWriteBytes are encrypted for one write, so a stalled reader keeps about that much of the heap.
	tlsWriteBytes = 4 * tlsRecordBytes
)

var errNeedsTLS = protocol.Errorf(protocol.StatusDenied,
	"this worker speaks only TLS: give the client the file of its certificate authority")

var (
	cleartexts  = sync.Pool{New: func() any { return new([tlsRecordBytes]byte) }}
	ciphertexts = sync.Pool{New: func() any { return new([tlsWriteBytes + 2*tlsRecordBytes]byte) }}
)

// tlsLink is a connection with TLS, and its own output. crypto/tls can only wait for its input, so
// its session runs on a goroutine rather than an event loop.
type tlsLink struct {
	secure *tls.Conn
	socket *queuedSocket
}

func newTLSLink(connection *net.TCPConn, config *tls.Config) (tlsLink, error) {
	raw, err := connection.SyscallConn()
	socket := &queuedSocket{TCPConn: connection, raw: raw}
	return tlsLink{secure: tls.Server(socket, config), socket: socket}, err
}

// serve feeds a session until its connection ends.
func (l tlsLink) serve(s *session) {
	defer l.cut()
	if err := l.secure.Handshake(); err != nil {
		l.refuse(s, err)
		return
	}
	l.socket.startQueueing()
	buffer := make([]byte, tlsReadBytes)
	for !s.broken {
		var read int
		var err error
		if s.state == inData {
			read, err = l.secure.Read(s.receiver.Room(0))
			s.onData(read)
		} else {
			read, err = l.secure.Read(buffer)
			s.receive(buffer[:read])
		}
		if err != nil {
			return
		}
	}
}

func (l tlsLink) refuse(s *session, failure error) {
	if _, plain := errors.AsType[tls.RecordHeaderError](failure); plain {
		failure = errNeedsTLS
		// As for any refusal, the peer gets until its deadline to read this and close.
		_, _ = l.socket.Write(protocol.AppendError(nil, protocol.Header{}, errNeedsTLS))
		_, _ = io.Copy(io.Discard, l.socket)
	}
	// Probes that only connect are no failure.
	if !errors.Is(failure, io.EOF) {
		s.transport.reportFailure(s.peer, failure)
	}
}

func (l tlsLink) tryRead([][]byte) int       { return 0 }
func (l tlsLink) tryWrite([]byte) int        { return 0 }
func (l tlsLink) newOutput() (output, error) { return l, nil }
func (l tlsLink) cutOutput()                 { l.cut() }
func (l tlsLink) hangUp()                    { l.cut() }
func (l tlsLink) close()                     {}

// cut and endWriting can fail only if the connection has ended already. Frames know their own length,
// so TLS's notice of the end would add nothing.
func (l tlsLink) cut()        { _ = l.socket.Close() }
func (l tlsLink) endWriting() { _ = l.socket.CloseWrite() }

// write takes no more once the socket has left some ciphertext unsent.
func (l tlsLink) write(head []byte, pieces [][]byte) (written int, blocked bool, err error) {
	staging := cleartexts.Get().(*[tlsRecordBytes]byte)
	defer cleartexts.Put(staging)
	rest := scattered{first: head, others: pieces}
	for record := rest.next(staging); len(record) > 0; record = rest.next(staging) {
		if _, err := l.secure.Write(record); err != nil {
			return written, false, err
		}
		written += len(record)
		if blocked, err = l.socket.trySend(tlsWriteBytes); blocked || err != nil {
			return written, blocked, err
		}
	}
	blocked, err = l.socket.trySend(0)
	return written, blocked, err
}

func (l tlsLink) awaitRoom() error {
	for {
		if err := awaitWritable(l.socket, l.socket.raw); err != nil {
			return err
		}
		if blocked, err := l.socket.trySend(0); !blocked || err != nil {
			return err
		}
	}
}

// scattered cuts pieces into whole records.
type scattered struct {
	first  []byte
	others [][]byte
}

// next copies only where a piece does not fill a record. It is empty at the end.
func (s *scattered) next(staging *[tlsRecordBytes]byte) []byte {
	if len(s.first) >= tlsRecordBytes {
		record := s.first[:tlsRecordBytes]
		s.first = s.first[tlsRecordBytes:]
		return record
	}
	filled := 0
	for {
		copied := copy(staging[filled:], s.first)
		filled += copied
		s.first = s.first[copied:]
		if filled == len(staging) || len(s.others) == 0 {
			return staging[:filled]
		}
		s.first, s.others = s.others[0], s.others[1:]
	}
}

// queuedSocket lies under TLS. After the handshake its Write only queues, so that a reply can be
// encrypted straight from the store's memory, which nobody may hold while waiting for a peer.
type queuedSocket struct {
	*net.TCPConn
	raw syscall.RawConn

	// Reading may write too, to answer an update of the keys.
	mutex    sync.Mutex
	queueing bool
	// queue is nil while nothing waits, and otherwise has unsent.
	queue  *[tlsWriteBytes + 2*tlsRecordBytes]byte
	unsent []byte
}

func (q *queuedSocket) startQueueing() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.queueing = true
}

func (q *queuedSocket) Write(ciphertext []byte) (int, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !q.queueing {
		return q.TCPConn.Write(ciphertext)
	}
	if q.queue == nil {
		q.queue = ciphertexts.Get().(*[tlsWriteBytes + 2*tlsRecordBytes]byte)
		q.unsent = q.queue[:0]
	}
	if len(ciphertext) > cap(q.unsent)-len(q.unsent) {
		return 0, errors.New("the peer asks TLS for more than it reads")
	}
	q.unsent = append(q.unsent, ciphertext...)
	return len(ciphertext), nil
}

// trySend writes the queue if it has at least so many bytes, and reports whether the socket left some.
func (q *queuedSocket) trySend(leastBytes int) (blocked bool, err error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.queue == nil || len(q.unsent) < leastBytes {
		return false, nil
	}
	var written int
	var failure error
	err = q.raw.Control(func(descriptor uintptr) { written, failure = unix.Write(int(descriptor), q.unsent) })
	if failure != unix.EAGAIN && failure != unix.EINTR {
		err = errors.Join(err, failure)
	}
	if q.unsent = q.unsent[max(written, 0):]; len(q.unsent) > 0 {
		return true, err
	}
	ciphertexts.Put(q.queue)
	q.queue = nil
	return false, err
}
