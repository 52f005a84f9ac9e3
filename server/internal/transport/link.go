package transport

import (
	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"
)

// link is a session's connection, plain or TLS. No method waits.
type link interface {
	// tryRead and tryWrite return the bytes that they have moved. They leave errors for others to meet.
	tryRead(pieces [][]byte) int
	tryWrite(bytes []byte) int
	// newOutput makes a replier's way to the peer.
	newOutput() (output, error)
	// cutOutput ends that output's waits, when the session ends.
	cutOutput()
	// cut has the session ended. Any goroutine may call it.
	cut()
}

// loopLink is a plain connection, which belongs to one of gnet's event loops.
type loopLink struct {
	connection gnet.Conn
}

func (l loopLink) tryRead(pieces [][]byte) int {
	read, _ := unix.Readv(l.connection.Fd(), pieces)
	return max(read, 0)
}

func (l loopLink) tryWrite(bytes []byte) int {
	written, _ := unix.Write(l.connection.Fd(), bytes)
	return max(written, 0)
}

func (l loopLink) newOutput() (output, error) {
	descriptor, err := l.connection.Dup()
	return &socketOutput{descriptor: descriptor}, err
}

// cutOutput is needed since the output's descriptor keeps the socket open. It can fail only if the
// socket is disconnected already.
func (l loopLink) cutOutput() {
	_ = unix.Shutdown(l.connection.Fd(), unix.SHUT_RDWR)
}

// cut can fail only if the event loop has stopped, which closes the connection too.
func (l loopLink) cut() {
	_ = l.connection.Close()
}
