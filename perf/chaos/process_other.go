//go:build !linux

package main

import (
	"errors"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// limitFileSize needs prlimit, which only Linux has.
func (p *process) limitFileSize(uint64) (lift func() error, err error) {
	return nil, errors.ErrUnsupported
}
