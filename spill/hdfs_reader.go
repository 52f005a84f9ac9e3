package spill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// hdfsSkipBytes is the longest gap that is read through. A longer jump takes a new datanode connection.
const hdfsSkipBytes = 256 << 10

// hdfsBadChecksum is the library's error, which it does not export, for a replica that fails HDFS's own checksums.
const hdfsBadChecksum = "invalid checksum"

// hdfsReader keeps one stream from a datanode, and moves it only when a read starts elsewhere.
type hdfsReader struct {
	root   *HDFS
	name   string
	size   int64
	closed bool
	// link and file are nil after a failure, until the next read.
	link     *link
	file     *hdfs.FileReader
	position int64
}

// Open implements [FileSystem].
func (h *HDFS) Open(name string) (ReadCloser, error) {
	reader := &hdfsReader{root: h, name: name}
	if err := reader.open(h.namenodes.deadline()); err != nil {
		return nil, h.explain("open", name, err)
	}
	return reader, nil
}

func (r *hdfsReader) open(deadline time.Time) error {
	return r.root.namenodes.call(deadline, func(link *link) error {
		file, err := link.client.Open(r.root.path(r.name))
		if err == nil {
			r.link, r.file = link.retain(), file
			r.size, r.position = file.Stat().Size(), 0
		}
		return err
	})
}

func (r *hdfsReader) ReadAt(destination []byte, offset int64) (int, error) {
	if r.closed {
		return 0, r.root.explain("read", r.name, fs.ErrClosed)
	}
	if offset < 0 {
		return 0, r.root.explain("read", r.name, fs.ErrInvalid)
	}
	count := int(min(int64(len(destination)), max(r.size-offset, 0)))
	if count > 0 {
		if err := r.readWithRetry(destination[:count], offset); err != nil {
			return 0, r.root.explain("read", r.name, err)
		}
	}
	if count < len(destination) {
		return count, io.EOF
	}
	return count, nil
}

// readWithRetry tries twice. The library tries each replica that it knows of, but an idle stream may
// have been dropped, and block locations and their tokens grow old.
func (r *hdfsReader) readWithRetry(destination []byte, offset int64) error {
	deadline := r.root.namenodes.deadline()
	err := r.read(destination, offset, deadline)
	if err != nil && time.Now().Before(deadline) {
		err = r.read(destination, offset, deadline)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// Callers would take these for a file that is too short, and so damaged.
		return errors.New("the connection closed in the middle of a read")
	}
	if err != nil && err.Error() == hdfsBadChecksum {
		return fmt.Errorf("%w: no copy of a block that is within reach passes HDFS's checksums", ErrDamaged)
	}
	return err
}

func (r *hdfsReader) read(destination []byte, offset int64, deadline time.Time) error {
	if r.file == nil {
		if err := r.open(deadline); err != nil {
			return err
		}
	}
	err := r.link.run(deadline, func() error {
		if err := r.file.SetDeadline(deadline); err != nil {
			return err
		}
		if err := r.moveTo(offset); err != nil {
			return err
		}
		_, err := io.ReadFull(r.file, destination)
		return err
	})
	if err != nil {
		r.release()
		return err
	}
	r.position = offset + int64(len(destination))
	return nil
}

func (r *hdfsReader) moveTo(offset int64) error {
	gap := offset - r.position
	if gap == 0 {
		return nil
	}
	if isStreaming := r.position > 0; isStreaming && gap > 0 && gap <= hdfsSkipBytes {
		_, err := io.CopyN(io.Discard, r.file, gap)
		return err
	}
	// The library's Seek mixes up offsets in the file and in the block, and may keep the stream of
	// the wrong block. Seeking to the end always ends the stream, and costs no call to the namenode.
	if _, err := r.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	_, err := r.file.Seek(offset, io.SeekStart)
	return err
}

func (r *hdfsReader) release() {
	if r.file != nil {
		// This only closes a socket that was being read.
		_ = r.file.Close()
		r.link.release()
		r.link, r.file = nil, nil
	}
}

func (r *hdfsReader) Close() error {
	r.closed = true
	r.release()
	return nil
}
