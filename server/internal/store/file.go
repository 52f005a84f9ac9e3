package store

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/shuttle-rss/shuttle/bufferpool"
	"github.com/shuttle-rss/shuttle/protocol"
	"github.com/shuttle-rss/shuttle/spill"
)

// file is the tier of a spilled segment. This is all that stays on the heap: its directory and its
// tables are read through the cache, like its payloads.
type file struct {
	references
	*spill.File
	store *Store
	disk  *disk
	// writerID is the worker that wrote a file on shared storage, and 0 for a local one.
	writerID uint64
	seed     protocol.Checksum
	pages    bufferpool.CachedFile
}

func (s *Store) newFile(disk *disk, writerID uint64, written *spill.File) *file {
	s.files.Add(1)
	s.fileBytes.Add(written.Bytes())
	if !disk.shared {
		disk.used.Store(written.Name(), nil)
	}
	return &file{
		File:     written,
		store:    s,
		disk:     disk,
		writerID: writerID,
		seed:     written.Scope.Seed(),
		pages:    s.cache.NewFile(written.Bytes()),
	}
}

func (f *file) prepare() int {
	return f.Runs
}

func (f *file) settle(int, time.Time) {}

func (f *file) firstRunOf(reader *Reader, partition uint32) (int, error) {
	reader.source.use(f)
	return f.FirstRunOf(&reader.source, partition, &reader.source.scratch)
}

func (f *file) run(reader *Reader, number int) (spill.Entry, error) {
	reader.source.use(f)
	return f.ReadEntry(&reader.source, number, &reader.source.scratch)
}

// locate also keeps a damaged table out of listings. A reader could not get past it, not even after
// the engine had run the maps again.
func (f *file) locate(reader *Reader, entry spill.Entry) (protocol.Location, error) {
	table := reader.staging[:entry.TableBytes]
	if err := reader.source.ReadFull(table, entry.Offset); err != nil {
		return protocol.Location{}, err
	}
	if _, err := protocol.ParseTable(table, f.seed); err != nil {
		return protocol.Location{}, fmt.Errorf("%w: %s", spill.ErrDamaged, err.Error())
	}
	if !f.disk.shared {
		return protocol.Location{}, nil
	}
	return protocol.Location{WorkerID: f.writerID, Offset: uint64(entry.Offset)}, nil
}

func (f *file) gather(reader *Reader, entry spill.Entry, wanted protocol.Range) error {
	return reader.source.ReadFull(reader.stage(int(wanted.Bytes)), entry.Offset+int64(wanted.Offset))
}

// release leaves a file on shared storage where it is: others may still serve it.
func (f *file) release() {
	if !f.drop() {
		return
	}
	f.pages.Forget()
	if !f.disk.shared {
		err := f.disk.Remove(f.Name())
		f.disk.used.Delete(f.Name())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.disk.untidy.Store(true)
			f.store.sampledLog.Error().Err(err).Msg("cannot remove a spill file: it is tried again")
		}
	}
	f.store.fileBytes.Add(-f.Bytes())
	f.store.files.Add(-1)
}

// fileSource reads one file after another through the cache, and opens a file only on a miss.
type fileSource struct {
	file    *file
	input   spill.ReadCloser
	scratch spill.Scratch
}

func (s *fileSource) use(next *file) {
	if s.file == next {
		return
	}
	if s.input != nil {
		// Nothing was written, so closing cannot lose anything.
		_ = s.input.Close()
	}
	s.file = next
	s.input = nil
}

// ReadFull implements [spill.Source].
func (s *fileSource) ReadFull(destination []byte, offset int64) error {
	return spill.Redact(s.file.pages.Read(s, destination, offset))
}

// ReadAt is how the cache reads what it lacks.
func (s *fileSource) ReadAt(destination []byte, offset int64) (int, error) {
	disk := s.file.disk
	if err := disk.enter(); err != nil {
		return 0, fmt.Errorf("%s: %w", disk, err)
	}
	defer disk.leave()
	if s.input == nil {
		input, err := s.file.Open(disk)
		if err != nil {
			return 0, err
		}
		s.input = input
	}
	if err := spill.ReadFull(s.input, destination, offset); err != nil {
		return 0, err
	}
	return len(destination), nil
}
