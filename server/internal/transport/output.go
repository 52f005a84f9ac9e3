package transport

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/server/internal/store"
)

// vectors are shared, since a write never waits and most connections are idle.
var vectors = sync.Pool{New: func() any { return new([1 + store.MaxPieces]unix.Iovec) }}

// output is a replier's own descriptor of a non-blocking socket.
type output struct {
	descriptor int
	// file is made at the first wait. From then on Go's poller is woken by the socket's input too,
	// which a connection that only pushes should not pay for.
	file *os.File
	raw  syscall.RawConn
}

// write sends what the socket takes without waiting, and reports whether that was less than all.
func (o *output) write(head []byte, pieces [][]byte) (written int, blocked bool, err error) {
	room := vectors.Get().(*[1 + store.MaxPieces]unix.Iovec)
	defer vectors.Put(room)
	vector, bytes := appendVector(room[:0], head), len(head)
	for _, piece := range pieces {
		vector = appendVector(vector, piece)
		bytes += len(piece)
	}
	// unix.Writev would allocate for more than eight pieces.
	result, _, errno := unix.Syscall(unix.SYS_WRITEV,
		uintptr(o.descriptor), uintptr(unsafe.Pointer(room)), uintptr(len(vector)))
	switch errno {
	case 0:
		return int(result), int(result) < bytes, nil
	case unix.EAGAIN, unix.EINTR:
		return 0, true, nil
	default:
		return 0, false, os.NewSyscallError("writev", errno)
	}
}

func appendVector(vector []unix.Iovec, piece []byte) []unix.Iovec {
	if len(piece) == 0 {
		return vector
	}
	entry := unix.Iovec{Base: &piece[0]}
	entry.SetLen(len(piece))
	return append(vector, entry)
}

func (o *output) writeAll(bytes []byte) error {
	for {
		written, blocked, err := o.write(bytes, nil)
		if err != nil || !blocked {
			return err
		}
		bytes = bytes[written:]
		if err := o.awaitRoom(); err != nil {
			return err
		}
	}
}

// awaitRoom waits until a write would take bytes, or fail.
func (o *output) awaitRoom() (err error) {
	if o.file == nil {
		o.file = os.NewFile(uintptr(o.descriptor), "socket")
		if o.raw, err = o.file.SyscallConn(); err != nil {
			return err
		}
	}
	if err := o.file.SetWriteDeadline(time.Now().Add(protocol.ReplyTimeout)); err != nil {
		return err
	}
	return o.raw.Write(hasRoom)
}

func hasRoom(descriptor uintptr) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLOUT}}, 0)
	return ready > 0 || err != nil
}

// endWriting lets the peer see the end of input. Like hangUp, it can only fail if the peer is gone.
func (o *output) endWriting() {
	_ = unix.Shutdown(o.descriptor, unix.SHUT_WR)
}

// hangUp makes the event loop see the end of input too, and close the session.
func (o *output) hangUp() {
	_ = unix.Shutdown(o.descriptor, unix.SHUT_RDWR)
}

func (o *output) close() {
	if o.file != nil {
		_ = o.file.Close()
	} else {
		_ = unix.Close(o.descriptor)
	}
}
