package client

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

const (
	// maxDirectories bounds the different roots that one cluster's workers may have.
	maxDirectories = 16
	// avoidStorageFor is how long reads go through workers after a direct one has failed.
	avoidStorageFor = time.Minute
)

// storage is the application's directories on shared storage, as far as workers have named them.
type storage struct {
	key  protocol.FileKey
	open func(url string) (spill.FileSystem, error)

	mutex       sync.Mutex
	directories []*directory
}

type directory struct {
	url     string
	storage *storage

	// opening guards the next three fields, and mutex the last.
	opening     sync.Mutex
	fileSystem  spill.FileSystem
	openFailure error
	openFailed  time.Time
	mutex       sync.Mutex
	lastFailure time.Time
}

func onHDFS(config spill.HDFSConfig) func(url string) (spill.FileSystem, error) {
	return func(url string) (spill.FileSystem, error) {
		located := config
		located.URL = url
		return spill.OpenHDFS(located)
	}
}

// directory returns nil for an empty URL, or for one too many.
func (s *storage) directory(url string) *directory {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if index := slices.IndexFunc(s.directories, func(known *directory) bool { return known.url == url }); index >= 0 {
		return s.directories[index]
	}
	if url == "" || len(s.directories) == maxDirectories {
		return nil
	}
	added := &directory{url: url, storage: s}
	s.directories = append(s.directories, added)
	return added
}

func (s *storage) all() []*directory {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.directories)
}

func (s *storage) close() (err error) {
	for _, directory := range s.all() {
		directory.opening.Lock()
		if directory.fileSystem != nil {
			err = errors.Join(err, spill.Redact(directory.fileSystem.Close()))
			directory.fileSystem = nil
		}
		directory.opening.Unlock()
	}
	return err
}

// open connects when first called.
func (d *directory) open() (spill.SharedDirectory, error) {
	asked := time.Now()
	d.opening.Lock()
	defer d.opening.Unlock()
	if d.fileSystem == nil {
		// Those who queued behind a try that failed share its failure, and do not each wait in turn.
		if d.openFailed.After(asked) {
			return spill.SharedDirectory{}, d.openFailure
		}
		opened, err := d.storage.open(d.url)
		if err != nil {
			d.openFailure, d.openFailed = err, time.Now()
			return spill.SharedDirectory{}, err
		}
		d.fileSystem = opened
	}
	return spill.SharedDirectory{FileSystem: d.fileSystem, Name: ".", Key: d.storage.key}, nil
}

// failed sends reads through workers for a while, and makes the error fit to be shown.
func (d *directory) failed(cause error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.lastFailure = time.Now()
	return spill.Redact(cause)
}

func (d *directory) avoided() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return time.Since(d.lastFailure) < avoidStorageFor
}
