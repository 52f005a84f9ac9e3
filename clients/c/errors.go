package main

// #include "shuttle.h"
import "C"

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"unsafe"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/protocol"
)

// invalidError is the caller's mistake.
type invalidError struct {
	error
}

func invalid(format string, arguments ...any) error {
	return invalidError{fmt.Errorf(format, arguments...)}
}

func isNull(name string) error {
	return invalid("%s is NULL", name)
}

// guard runs the body of an exported function. A panic that reached C would abort the process.
func guard(report *C.shuttle_error, body func() error) (code C.shuttle_code) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			code = C.SHUTTLE_INVALID
			setMessage(report, fmt.Sprintf("an argument points to memory that cannot be used, at %#x", failure.Addr()))
		default:
			code = C.SHUTTLE_INTERNAL
			setMessage(report, fmt.Sprint("a bug in libshuttle: ", failure))
		}
	}()
	switch err := body(); err {
	case nil:
		return C.SHUTTLE_OK
	case io.EOF:
		return C.SHUTTLE_END
	default:
		setMessage(report, err.Error())
		return codeOf(err)
	}
}

// orElse gives up a writer or a reader if a step fails or panics. Otherwise a caller who went on could
// come to the end with a record missing.
func orElse(giveUp func(), step func() error) error {
	done := false
	defer func() {
		if !done {
			giveUp()
		}
	}()
	err := step()
	done = err == nil
	return err
}

func codeOf(err error) C.shuttle_code {
	switch {
	case errors.As(err, new(invalidError)):
		return C.SHUTTLE_INVALID
	case errors.Is(err, client.ErrLost):
		return C.SHUTTLE_LOST
	case protocol.RemedyFor(err) == protocol.CallersMistake:
		return C.SHUTTLE_REFUSED
	default:
		return C.SHUTTLE_FAILED
	}
}

func setMessage(report *C.shuttle_error, message string) {
	if report == nil {
		return
	}
	room := unsafe.Slice((*byte)(unsafe.Pointer(&report.message)), len(report.message))
	length := copy(room, strings.ToValidUTF8(message[:min(len(message), len(room)-1)], ""))
	room[length] = 0
}
