package tcp

import "golang.org/x/sys/unix"

func setCongestion(descriptor int, name string) {
	_ = unix.SetsockoptString(descriptor, unix.IPPROTO_TCP, unix.TCP_CONGESTION, name)
}

func congestion(descriptor int) string {
	name, _ := unix.GetsockoptString(descriptor, unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	return name
}
