package store

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shuttle-rss/shuttle/spill"
)

// diskWait is how long a read waits for the others on its disk.
const diskWait = 5 * time.Second

var errDiskStuck = errors.New("the disk does not answer")

// disk is a file system, with a limit on the readers inside it. A read of a hung disk cannot be
// called back, so without the limit such reads would come to hold every turn, and block reads from
// memory too.
type disk struct {
	spill.FileSystem
	shared bool
	inside chan struct{}
	// stuck says that a wait has run out, and no read has come back since.
	stuck atomic.Bool
	// On a local disk, used has the names of the segments' files, and untidy says that there may be others.
	used   sync.Map
	untidy atomic.Bool
}

func newDisk(fileSystem spill.FileSystem, shared bool, readers int) *disk {
	return &disk{FileSystem: fileSystem, shared: shared, inside: make(chan struct{}, readers/2)}
}

func (d *disk) uses(name string) bool {
	_, used := d.used.Load(name)
	return used
}

// enter must be followed by leave, unless it fails.
func (d *disk) enter() error {
	select {
	case d.inside <- struct{}{}:
		return nil
	default:
	}
	if !d.stuck.Load() {
		select {
		case d.inside <- struct{}{}:
			return nil
		case <-time.After(diskWait):
			d.stuck.Store(true)
		}
	}
	return errDiskStuck
}

func (d *disk) leave() {
	d.stuck.Store(false)
	<-d.inside
}
