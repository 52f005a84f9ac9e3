package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
)

const quotaException = "DSQuotaExceededException"

// workerLog copies a worker's log to a file, and learns from it. The worker could not write the file
// itself under a limit on file sizes.
type workerLog struct {
	file    *os.File
	pending []byte

	serving   chan addresses
	hasServed atomic.Bool
	// These count the complaints of spills that a full disk has stopped.
	localFull, hdfsFull atomic.Int64
}

type addresses struct {
	clients, http string
}

func newWorkerLog(file *os.File) *workerLog {
	return &workerLog{file: file, serving: make(chan addresses, 1)}
}

func (l *workerLog) Write(text []byte) (int, error) {
	l.pending = append(l.pending, text...)
	for {
		line, rest, whole := bytes.Cut(l.pending, []byte("\n"))
		if !whole {
			return l.file.Write(text)
		}
		l.read(line)
		l.pending = rest
	}
}

func (l *workerLog) read(line []byte) {
	var entry struct {
		Message, Error, HTTP string
		Listen               []string
	}
	switch {
	case json.Unmarshal(line, &entry) != nil:
		// A panic is plain text, and the exit code tells of it.
	case entry.Message == "serving" && len(entry.Listen) > 0:
		l.hasServed.Store(true)
		l.serving <- addresses{clients: entry.Listen[len(entry.Listen)-1], http: entry.HTTP}
	case !strings.HasPrefix(entry.Message, "spill failed"):
	case strings.Contains(entry.Error, syscall.EFBIG.Error()):
		l.localFull.Add(1)
	case strings.Contains(entry.Error, quotaException):
		l.hdfsFull.Add(1)
	}
}
