package main

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes have the kernel end a child even if this program is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// limitFileSize makes the process's writes fail past so many bytes of a file, until lift is called.
func (p *process) limitFileSize(bytes uint64) (lift func() error, err error) {
	pid := p.command.Process.Pid
	var before unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before); err != nil {
		return nil, err
	}
	// Only the soft limit is lowered, since raising the hard one takes privilege.
	err = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: before.Max}, nil)
	return func() error { return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil) }, err
}
