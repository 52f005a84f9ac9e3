package spill

import "io"

// FileSystem is one flat directory that belongs to one worker.
type FileSystem interface {
	// Create makes a file that must not exist yet. Its bytes are stored once Close returns nil.
	Create(name string) (io.WriteCloser, error)
	Open(name string) (ReadCloser, error)
	Rename(oldName, newName string) error
	Remove(name string) error
	// List gives the size of each file, by name.
	List() (map[string]int64, error)
	// String names the place, for messages.
	String() string
	Close() error
}

// ReadCloser is an open file, for one goroutine.
type ReadCloser interface {
	io.ReaderAt
	io.Closer
}
