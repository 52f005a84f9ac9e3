package spill

import (
	"io"
	"time"
)

// FileSystem is a directory tree for spill files. Names are relative to its root, with slashes.
// Errors for what does not exist match fs.ErrNotExist.
type FileSystem interface {
	// Create makes a file that must not exist yet, and its directories. Its bytes are stored once
	// Close returns nil.
	Create(name string) (io.WriteCloser, error)
	Open(name string) (ReadCloser, error)
	// Rename replaces any file that has the new name.
	Rename(oldName, newName string) error
	// Remove takes a file, or a directory that is empty.
	Remove(name string) error
	// Touch sets the modification time of a file that exists to now.
	Touch(name string) error
	// List describes the files and directories in a directory, in the order of their names. The root
	// is ".".
	List(directory string) ([]Info, error)
	// String is the root's path or URL.
	String() string
	Close() error
}

// Info describes a file or a directory.
type Info struct {
	Name        string
	IsDirectory bool
	Size        int64
	Modified    time.Time
}

// ReadCloser is an open file, for one goroutine. A read that starts where the last one ended is cheap.
type ReadCloser interface {
	io.ReaderAt
	io.Closer
}
