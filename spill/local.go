package spill

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Local is a private directory on a local disk.
//
// Nothing is synced: a file outlives its process regardless, and checksums catch what a crash of
// the machine loses.
type Local struct {
	path string
	lock *os.File
}

// OpenLocal makes the directory if need be, and locks it against other workers.
func OpenLocal(path string) (*Local, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := claim(lock); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), lock.Close())
	}
	return &Local{path: path, lock: lock}, nil
}

// claim refuses a directory that someone else could read or fill, as in a shared /tmp.
func claim(directory *os.File) error {
	info, err := directory.Stat()
	if err != nil {
		return err
	}
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return errors.New("the directory belongs to another user")
	}
	if err := unix.Flock(int(directory.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another worker is using the directory: %w", err)
	}
	return directory.Chmod(0o700)
}

// A local disk counts as full while it still has this share free, up to so many bytes, for its other users.
const (
	keptFreeShare    = 50
	maxKeptFreeBytes = 2 << 30
)

// CheckRoom fails if a local disk should not take a file of about so many bytes.
func CheckRoom(fileSystem FileSystem, bytes int) error {
	local, ok := fileSystem.(*Local)
	if !ok {
		return nil
	}
	var state unix.Statfs_t
	if err := unix.Statfs(local.path, &state); err != nil {
		return &os.PathError{Op: "statfs", Path: local.path, Err: err}
	}
	blockBytes := uint64(state.Bsize)
	freeBytes := state.Bavail * blockBytes
	if state.Blocks > 0 && freeBytes < uint64(bytes)+min(state.Blocks*blockBytes/keptFreeShare, maxKeptFreeBytes) {
		return fmt.Errorf("%w: only %d MiB are free", syscall.ENOSPC, freeBytes>>20)
	}
	return nil
}

// Create implements [FileSystem].
func (l *Local) Create(name string) (io.WriteCloser, error) {
	if directory := filepath.Dir(name); directory != "." {
		if err := os.MkdirAll(filepath.Join(l.path, directory), 0o700); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(filepath.Join(l.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Open implements [FileSystem].
func (l *Local) Open(name string) (ReadCloser, error) {
	return os.Open(filepath.Join(l.path, name))
}

// Rename implements [FileSystem].
func (l *Local) Rename(oldName, newName string) error {
	return os.Rename(filepath.Join(l.path, oldName), filepath.Join(l.path, newName))
}

// Remove implements [FileSystem].
func (l *Local) Remove(name string) error {
	return os.Remove(filepath.Join(l.path, name))
}

// Touch implements [FileSystem].
func (l *Local) Touch(name string) error {
	return os.Chtimes(filepath.Join(l.path, name), time.Time{}, time.Now())
}

// List implements [FileSystem].
func (l *Local) List(directory string) ([]Info, error) {
	entries, err := os.ReadDir(filepath.Join(l.path, directory))
	if err != nil {
		return nil, err
	}
	var infos []Info
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if info.IsDir() || info.Mode().IsRegular() {
			infos = append(infos, describe(info))
		}
	}
	return infos, nil
}

func describe(info os.FileInfo) Info {
	return Info{Name: info.Name(), IsDirectory: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}
}

func (l *Local) String() string {
	return l.path
}

// Close unlocks the directory, and removes it if it is empty.
func (l *Local) Close() error {
	// This fails if files remain, which is as it should be: the next start serves them.
	_ = unix.Rmdir(l.path)
	return l.lock.Close()
}
