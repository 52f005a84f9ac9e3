package simulation

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shuttle-rss/shuttle/spill"
)

const (
	diskLatency = 20 * time.Millisecond
	// sharedTimeout is that of a call to HDFS. A local disk has none.
	sharedTimeout = 30 * time.Second
	urlPrefix     = "simulated://"
)

var errKilled = errors.New("the process was killed")

// disk is a local disk, or the shared storage. It is guarded by world.mutex.
type disk struct {
	world *world
	name  string
	// owner is nil for the shared storage.
	owner     *machine
	random    *rand.Rand
	entries   map[string]*entry
	openFiles int

	fullUntil, hungUntil, unreadableUntil time.Time
}

type entry struct {
	isDirectory bool
	content     []byte
	modified    time.Time
	// segment is set when the file gets its final name.
	segment *segment
}

func (w *world) newDisk(name string, owner *machine) *disk {
	entries := map[string]*entry{".": {isDirectory: true}}
	return &disk{world: w, name: name, owner: owner, random: w.newRandom(name), entries: entries}
}

func (d *disk) namesLocked(wanted func(name string, entry *entry) bool) []string {
	names := slices.Sorted(maps.Keys(d.entries))
	return slices.DeleteFunc(names, func(name string) bool { return name == "." || !wanted(name, d.entries[name]) })
}

func (d *disk) childrenLocked(directory string) []string {
	return d.namesLocked(func(name string, _ *entry) bool { return path.Dir(name) == directory })
}

func (d *disk) putLocked(name string, added *entry) {
	parent := path.Dir(name)
	if d.entries[parent] == nil {
		d.putLocked(parent, &entry{isDirectory: true})
	}
	added.modified = time.Now()
	d.entries[parent].modified = added.modified
	d.entries[name] = added
}

func (d *disk) leftoversLocked() []string {
	// The marks of running workers are no leftovers.
	names := d.namesLocked(func(name string, _ *entry) bool { return !strings.HasPrefix(name, "workers") })
	if d.openFiles != 0 {
		names = append(names, "an open file")
	}
	for index, name := range names {
		names[index] = d.name + " has " + name
	}
	return names
}

// mount is a process's [spill.FileSystem].
type mount struct {
	disk *disk
	root string
	// life is nil for a client.
	life *life
}

type access bool

const (
	reading access = false
	writing access = true
)

// do runs an operation after a delay, unless the disk or a fault fails it. A fault may also lose only
// the answer.
func (m mount) do(kind access, name string, operation func(name string) error) error {
	d, w := m.disk, m.disk.world
	name = path.Join(m.root, name)
	err := m.wait()
	if err == nil {
		err = w.tempt(site{machine: d.owner, disk: d})
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch now := time.Now(); {
	case m.life != nil && m.life.isOver():
		return errKilled
	case kind == writing && now.Before(d.fullUntil):
		return syscall.ENOSPC
	case now.Before(d.unreadableUntil):
		err = syscall.EIO
	case err == nil || d.random.IntN(2) == 0:
		if failure := operation(name); err == nil {
			return failure
		}
	}
	if failed := d.entries[name]; failed != nil && failed.segment != nil {
		failed.segment.failedToRead(m.life != nil && m.life.worker == nil)
	}
	return err
}

func (m mount) wait() error {
	d := m.disk
	d.world.mutex.Lock()
	delay := max(time.Until(d.hungUntil), 0) + 1 + time.Duration(d.random.Int64N(int64(diskLatency)))
	d.world.mutex.Unlock()
	var killed <-chan struct{}
	if m.life != nil {
		killed = m.life.over
	}
	var err error
	if d.owner == nil && delay > sharedTimeout {
		delay, err = sharedTimeout, os.ErrDeadlineExceeded
	}
	if await(killed, time.Now().Add(delay)) == nil {
		return errKilled
	}
	return err
}

// find is like do, for what must exist.
func (m mount) find(name string, operation func(name string, found *entry) error) error {
	return m.do(reading, name, func(name string) error {
		if found := m.disk.entries[name]; found != nil {
			return operation(name, found)
		}
		return fs.ErrNotExist
	})
}

func (m mount) Create(name string) (io.WriteCloser, error) {
	created := new(entry)
	err := m.do(writing, name, func(name string) error {
		if m.disk.entries[name] != nil {
			return fs.ErrExist
		}
		m.disk.putLocked(name, created)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.open(name, created), nil
}

func (m mount) Open(name string) (spill.ReadCloser, error) {
	var opened *entry
	err := m.find(name, func(_ string, found *entry) error {
		opened = found
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.open(name, opened), nil
}

func (m mount) open(name string, entry *entry) openFile {
	m.countOpen(1)
	return openFile{mount: m, name: name, entry: entry}
}

func (m mount) countOpen(change int) {
	m.disk.world.mutex.Lock()
	defer m.disk.world.mutex.Unlock()
	m.disk.openFiles += change
}

func (m mount) Rename(oldName, newName string) error {
	return m.find(oldName, func(oldName string, found *entry) error {
		delete(m.disk.entries, oldName)
		m.disk.putLocked(newName, found)
		found.segment = m.disk.world.spilledLocked(m, newName, found.content)
		return nil
	})
}

func (m mount) Remove(name string) error {
	return m.find(name, func(name string, _ *entry) error {
		if len(m.disk.childrenLocked(name)) > 0 {
			return syscall.ENOTEMPTY
		}
		delete(m.disk.entries, name)
		m.disk.entries[path.Dir(name)].modified = time.Now()
		return nil
	})
}

func (m mount) Touch(name string) error {
	return m.find(name, func(_ string, found *entry) error {
		found.modified = time.Now()
		return nil
	})
}

func (m mount) List(directory string) (infos []spill.Info, err error) {
	err = m.find(directory, func(directory string, _ *entry) error {
		for _, name := range m.disk.childrenLocked(directory) {
			child := m.disk.entries[name]
			infos = append(infos, spill.Info{
				Name: path.Base(name), IsDirectory: child.isDirectory, Size: int64(len(child.content)), Modified: child.modified,
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}

func (m mount) String() string {
	return urlPrefix + m.disk.name
}

func (m mount) Close() error {
	return nil
}

// openFile's reads and writes are short when they fail.
type openFile struct {
	mount mount
	name  string
	entry *entry
}

func (f openFile) Write(source []byte) (int, error) {
	err := f.mount.do(writing, f.name, func(string) error {
		f.entry.content = append(f.entry.content, source...)
		return nil
	})
	if err != nil {
		return len(source) / 2, err
	}
	return len(source), nil
}

func (f openFile) ReadAt(destination []byte, offset int64) (read int, err error) {
	err = f.mount.do(reading, f.name, func(string) (err error) {
		read, err = bytes.NewReader(f.entry.content).ReadAt(destination, offset)
		return err
	})
	if err != nil {
		read /= 2
	}
	return read, err
}

func (f openFile) Close() error {
	f.mount.countOpen(-1)
	return nil
}
