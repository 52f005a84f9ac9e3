package spill

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"time"
)

// Engines run as other users. They can read a file whose name they know, but cannot list the root
// to learn a name. The namenode applies no umask of its own.
const (
	hdfsRootMode      = 0o711
	hdfsDirectoryMode = 0o755
	hdfsFileMode      = 0o644
)

// hdfsBlockBytes makes most spill files one block. That costs the namenode least, and a dead
// datanode can be avoided only at a file's first block.
const hdfsBlockBytes = 256 << 20

// HDFS is a directory on a Hadoop file system. Every call, on its files too, ends within the
// timeout, and calls after an outage connect again.
type HDFS struct {
	location   *url.URL
	namenodes  *namenodes
	blockBytes int64
}

// OpenHDFS connects to the namenode. It writes nothing, and the directory need not exist: a worker
// calls [HDFS.Prepare] next.
func OpenHDFS(config HDFSConfig) (*HDFS, error) {
	config.Timeout = cmp.Or(config.Timeout, defaultHDFSTimeout)
	location, options, err := config.resolve()
	if err != nil {
		return nil, err
	}
	h := &HDFS{location: location, namenodes: newNamenodes(config, options), blockBytes: hdfsBlockBytes}
	if err := h.call("connect to", ".", func(*link) error { return nil }); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *HDFS) path(name string) string {
	return path.Join(h.location.Path, name)
}

func (h *HDFS) call(operation, name string, calls func(*link) error) error {
	return h.explain(operation, name, h.namenodes.call(h.namenodes.deadline(), calls))
}

// Rename implements [FileSystem].
func (h *HDFS) Rename(oldName, newName string) error {
	repeated := false
	return h.call("rename", oldName, func(link *link) error {
		err := link.client.Rename(h.path(oldName), h.path(newName))
		if repeated && errors.Is(err, fs.ErrNotExist) {
			// The earlier try may have worked, and lost only its answer.
			_, err = link.client.Stat(h.path(newName))
		}
		repeated = true
		return err
	})
}

// Remove implements [FileSystem].
func (h *HDFS) Remove(name string) error {
	return h.call("remove", name, func(link *link) error {
		return link.client.Remove(h.path(name))
	})
}

// Touch implements [FileSystem]. The time is this machine's, rounded down to a second.
func (h *HDFS) Touch(name string) error {
	return h.call("touch", name, func(link *link) error {
		now := time.Now()
		return link.client.Chtimes(h.path(name), now, now)
	})
}

// List implements [FileSystem].
func (h *HDFS) List(directory string) ([]Info, error) {
	var entries []fs.FileInfo
	err := h.call("list", directory, func(link *link) (err error) {
		entries, err = link.client.ReadDir(h.path(directory))
		return err
	})
	if err != nil {
		return nil, err
	}
	var infos []Info
	for _, entry := range entries {
		infos = append(infos, describe(entry))
	}
	return infos, nil
}

// String is the root's URL, with the namenode or nameservice even if the configuration supplied it.
func (h *HDFS) String() string {
	return h.location.String()
}

// Close ends all connections, those of open files too.
func (h *HDFS) Close() error {
	h.namenodes.close()
	return nil
}
