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
	return &file{
		File:     written,
		store:    s,
		disk:     disk,
		writerID: writerID,
		seed:     written.Scope.Seed(),
		pages:    s.cache.NewFile(written.Bytes()),
	}
}

// adoptFiles serves the local files of an earlier start. Their applications get one lease to renew in.
func (s *Store) adoptFiles(disk *disk) error {
	found, err := spill.Scan(disk, func(name string, problem error) {
		s.config.Logger.Warn().Stringer("directory", disk).Str("file", name).Err(problem).Msg("spill file not used")
	})
	if err != nil {
		return fmt.Errorf("scanning %s: %w", disk, err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, old := range found {
		shuffle, err := s.findOrAddShuffleLocked(Caller{ID: old.Scope.Application}, old.Scope.Shuffle)
		if err != nil {
			return err
		}
		shuffle.add(old.Segment, s.newFile(disk, 0, old))
		shuffle.countStored(old.Bytes())
	}
	return nil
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
		if err := f.disk.Remove(f.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.store.config.Logger.Error().Err(err).Msg("spill file left behind until the next start")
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
