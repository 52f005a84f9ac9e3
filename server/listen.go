package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	maxConnections = 20000
	// spareDescriptors are kept from connections, for spill files, listeners and event loops.
	spareDescriptors = 400
)

func listen(text string, secret protocol.Secret) (net.Listener, error) {
	network, address, err := protocol.ParseAddress(text)
	if err != nil {
		return nil, err
	}
	if network == "unix" {
		return listenUnix(address)
	}
	return listenTCP(address, secret)
}

func listenTCP(address string, secret protocol.Secret) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && !secret.IsSet() {
		return nil, fmt.Errorf("listening on %q, beyond loopback, takes a cluster secret: "+
			"make one with `shuttle secret FILE`, and give it with --secret-file FILE", address)
	}
	return net.ListenTCP("tcp", resolved)
}

func isBeyondLoopback(listener net.Listener) bool {
	address, isTCP := listener.Addr().(*net.TCPAddr)
	return isTCP && !address.IP.IsLoopback()
}

// listenUnix replaces the socket that a killed worker left, and nothing else.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		probe, err := net.Dial("unix", path)
		switch {
		case err == nil:
			err = probe.Close()
		case errors.Is(err, syscall.ECONNREFUSED):
			err = os.Remove(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return net.Listen("unix", path)
}

// connectionLimit keeps the worker from running out of descriptors. A connection takes up to two.
func connectionLimit() (int, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 0, err
	}
	if limit.Cur < 2*spareDescriptors {
		return 0, fmt.Errorf("the limit on open files is %d, and a worker needs at least %d", limit.Cur, 2*spareDescriptors)
	}
	return int(min((limit.Cur-spareDescriptors)/2, maxConnections)), nil
}
