// Package tcp has the one socket option that Shuttle sets: the congestion control.
package tcp

import (
	"net"
	"syscall"
)

// TuneForLoopback gives a connection within one machine the plainest congestion control. There is
// nothing to congest there, and the pacing of BBR, where that is the default, halves the throughput.
// Other connections keep the system's choice, as do all where the kernel refuses.
func TuneForLoopback(connection net.Conn) {
	if peer, ok := connection.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() {
		control(connection, func(descriptor int) { setCongestion(descriptor, "reno") })
	}
}

// Congestion names a connection's congestion control, or is empty if that is not known.
func Congestion(connection net.Conn) (name string) {
	control(connection, func(descriptor int) { name = congestion(descriptor) })
	return name
}

func control(connection net.Conn, action func(descriptor int)) {
	if socket, ok := connection.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(descriptor uintptr) { action(int(descriptor)) })
		}
	}
}
