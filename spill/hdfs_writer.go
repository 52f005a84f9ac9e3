package spill

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	// hdfsPieceBytes bounds the copy that the library makes of each write. Each piece has the timeout.
	hdfsPieceBytes = 1 << 20

	// The namenode goes on offering a dead datanode for minutes, and the library cannot ask it to
	// leave one out. So a file starts again until it draws live ones. In a small cluster every full
	// set has the dead one, so later tries ask for fewer copies, and the namenode adds the rest.
	pipelineTries       = 32
	triesPerReplication = 8
)

// hdfsWriter is a file being written. After its first piece, a failure is final: the library's own
// recovery replays corrupted packets, so the caller must write a new file.
type hdfsWriter struct {
	root *HDFS
	name string
	// link and file are nil once the file is closed or has failed.
	link *link
	file *hdfs.FileWriter

	started       bool
	missingCopies int
	err           error
}

// Create implements [FileSystem].
func (h *HDFS) Create(name string) (io.WriteCloser, error) {
	writer := &hdfsWriter{root: h, name: name}
	if err := writer.create(h.namenodes.deadline()); err != nil {
		return nil, h.explain("create", name, err)
	}
	return writer, nil
}

func (h *HDFS) replication(link *link) int {
	return cmp.Or(h.namenodes.config.Replication, link.replication)
}

func (w *hdfsWriter) path() string {
	return w.root.path(w.name)
}

func (w *hdfsWriter) create(deadline time.Time) error {
	return w.root.namenodes.call(deadline, func(link *link) error {
		err := w.createOn(link)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// If the root were made as just another parent, anyone could list it.
		if err := w.root.makeRoot(link.client); err != nil {
			return err
		}
		if err := link.client.MkdirAll(path.Dir(w.path()), hdfsDirectoryMode); err != nil {
			return err
		}
		return w.createOn(link)
	})
}

func (w *hdfsWriter) createOn(link *link) error {
	copies := max(w.root.replication(link)-w.missingCopies, 1)
	file, err := link.client.CreateFile(w.path(), copies, w.root.blockBytes, hdfsFileMode)
	if err == nil {
		w.link, w.file = link.retain(), file
	}
	return err
}

func (w *hdfsWriter) Write(bytes []byte) (int, error) {
	done := 0
	for w.err == nil && done < len(bytes) {
		piece := bytes[done:min(done+hdfsPieceBytes, len(bytes))]
		deadline := w.root.namenodes.deadline()
		if err := w.writePiece(piece, deadline); err != nil {
			w.abandon(deadline)
			w.err = w.root.explain("write", w.name, err)
			break
		}
		done += len(piece)
	}
	return done, w.err
}

func (w *hdfsWriter) writePiece(piece []byte, deadline time.Time) error {
	err := w.send(piece, deadline)
	for try := 1; !w.started && try < pipelineTries; try++ {
		if !errors.Is(err, hdfs.ErrWritePipelineFailed) || time.Now().After(deadline) {
			break
		}
		w.missingCopies = try / triesPerReplication
		if err := w.startAgain(deadline); err != nil {
			return err
		}
		err = w.send(piece, deadline)
	}
	w.started = true
	return err
}

func (w *hdfsWriter) send(piece []byte, deadline time.Time) error {
	return w.run(deadline, func() error {
		_, err := w.file.Write(piece)
		return err
	})
}

func (w *hdfsWriter) run(deadline time.Time, calls func() error) error {
	if err := w.file.SetDeadline(deadline); err != nil {
		return err
	}
	return w.link.run(deadline, calls)
}

func (w *hdfsWriter) startAgain(deadline time.Time) error {
	w.abandon(deadline)
	err := w.root.namenodes.call(deadline, func(link *link) error { return link.client.Remove(w.path()) })
	if err != nil {
		return err
	}
	return w.create(deadline)
}

// abandon frees the connection and goroutines of a file that has failed.
func (w *hdfsWriter) abandon(deadline time.Time) {
	if w.file != nil {
		// The file is lost either way, and removing it frees whatever the namenode still holds.
		_ = w.run(deadline, w.file.Abandon)
		w.release()
	}
}

func (w *hdfsWriter) release() {
	w.link.release()
	w.link, w.file = nil, nil
}

// Close returns nil once the datanodes have every byte, and the namenode knows it.
func (w *hdfsWriter) Close() error {
	if w.err != nil {
		return w.err
	}
	w.err = w.root.explain("write", w.name, fs.ErrClosed)
	deadline := w.root.namenodes.deadline()
	if err := w.run(deadline, func() error { return w.complete(deadline) }); err != nil {
		w.abandon(deadline)
		return w.root.explain("close", w.name, err)
	}
	w.release()
	return nil
}

func (w *hdfsWriter) complete(deadline time.Time) error {
	var pause backoff
	err := w.file.Close()
	for errors.Is(err, hdfs.ErrReplicating) && pause.wait(deadline) {
		err = w.file.Close()
	}
	if err != nil || w.missingCopies == 0 {
		return err
	}
	return w.link.client.SetReplication(w.path(), uint16(w.root.replication(w.link)))
}
