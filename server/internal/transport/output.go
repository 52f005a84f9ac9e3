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

// output is a replier's way to its peer.
type output interface {
	// write sends what it can without waiting. If it reports that it is blocked, call awaitRoom next.
	write(head []byte, pieces [][]byte) (written int, blocked bool, err error)
	// awaitRoom waits until a write would take bytes, or fail.
	awaitRoom() error
	// endWriting lets the peer see the end of input.
	endWriting()
	// hangUp makes the session see the end of input too, and close.
	hangUp()
	close()
}

// writeAll sends head and then the pieces, which it uses up.
func writeAll(to output, head []byte, pieces [][]byte) error {
	for {
		written, blocked, err := to.write(head, pieces)
		if err != nil || !blocked {
			return err
		}
		for written >= len(head) && len(pieces) > 0 {
			written -= len(head)
			head, pieces = pieces[0], pieces[1:]
		}
		head = head[written:]
		if err := to.awaitRoom(); err != nil {
			return err
		}
	}
}

// socketOutput is a replier's own descriptor of a non-blocking socket.
type socketOutput struct {
	descriptor int
	// file is made at the first wait. From then on Go's poller is woken by the socket's input too,
	// which a connection that only pushes should not pay for.
	file *os.File
	raw  syscall.RawConn
}

func (o *socketOutput) write(head []byte, pieces [][]byte) (written int, blocked bool, err error) {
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

func (o *socketOutput) awaitRoom() (err error) {
	if o.file == nil {
		o.file = os.NewFile(uintptr(o.descriptor), "socket")
		if o.raw, err = o.file.SyscallConn(); err != nil {
			return err
		}
	}
	return awaitWritable(o.file, o.raw)
}

func awaitWritable(socket interface{ SetWriteDeadline(time.Time) error }, raw syscall.RawConn) error {
	if err := socket.SetWriteDeadline(time.Now().Add(protocol.ReplyTimeout)); err != nil {
		return err
	}
	return raw.Write(hasRoom)
}

func hasRoom(descriptor uintptr) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLOUT}}, 0)
	return ready > 0 || err != nil
}

// endWriting and hangUp can only fail if the peer is gone.
func (o *socketOutput) endWriting() {
	_ = unix.Shutdown(o.descriptor, unix.SHUT_WR)
}

func (o *socketOutput) hangUp() {
	_ = unix.Shutdown(o.descriptor, unix.SHUT_RDWR)
}

func (o *socketOutput) close() {
	if o.file != nil {
		_ = o.file.Close()
	} else {
		_ = unix.Close(o.descriptor)
	}
}
