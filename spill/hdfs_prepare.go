package spill

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/colinmarc/hdfs/v2"
)

// othersListOrWrite are the permissions that would let another user find or plant files.
const othersListOrWrite = 0o066

// Prepare makes the root, closes it to listing by others, and proves that a file can be written and
// read back. That finds at start-up what the library cannot do, such as erasure coding.
func (h *HDFS) Prepare() error {
	if err := h.call("prepare", ".", func(link *link) error { return h.secureRoot(link.client) }); err != nil {
		return err
	}
	if err := h.probe(); err != nil {
		return fmt.Errorf("%s failed a trial write and read: %w", h, err)
	}
	return nil
}

func (h *HDFS) makeRoot(client *hdfs.Client) error {
	if err := client.MkdirAll(path.Dir(h.location.Path), hdfsDirectoryMode); err != nil {
		return err
	}
	return client.MkdirAll(h.location.Path, hdfsRootMode)
}

func (h *HDFS) secureRoot(client *hdfs.Client) error {
	if err := h.makeRoot(client); err != nil {
		return err
	}
	info, err := client.Stat(h.location.Path)
	if err != nil || info.Mode()&othersListOrWrite == 0 {
		return err
	}
	owner := info.(*hdfs.FileInfo).Owner()
	refusal := fmt.Errorf("%w: the directory belongs to %s and has mode %o, so others could find applications' files; "+
		"name a new directory below it, or give it to %s with mode %o",
		fs.ErrPermission, owner, info.Mode().Perm(), client.User(), hdfsRootMode)
	// Closing a directory that is in use, such as /tmp, would lock its users out.
	entries, err := client.ReadDir(h.location.Path)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return refusal
	}
	err = client.Chmod(h.location.Path, hdfsRootMode)
	if errors.Is(err, fs.ErrPermission) {
		return refusal
	}
	return err
}

func (h *HDFS) probe() (err error) {
	name := "probe-" + rand.Text()
	written := []byte(name)
	output, err := h.Create(name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Remove(name)) }()
	_, err = output.Write(written)
	if err := cmp.Or(err, output.Close()); err != nil {
		return err
	}
	input, err := h.Open(name)
	if err != nil {
		return err
	}
	read := make([]byte, len(written))
	_, err = input.ReadAt(read, 0)
	if err == nil && !bytes.Equal(read, written) {
		err = errors.New("the bytes read differ from those written")
	}
	return errors.Join(err, input.Close())
}
